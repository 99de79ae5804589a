/* Preloaded into a program, makes the host fail.
 *
 *   FAIL_ALLOCATION=N    the Nth allocation or mapping fails; with FAIL_ONWARDS, all later ones too
 *   FAIL_TRAP            a failure stops a debugger
 *   FAIL_COUNT=FILE      receives the number of allocations
 *   FAIL_UNNAMED_FILES   the file system has no O_TMPFILE, as NFS has none */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static atomic_long allocations;
static long first_failure;
static bool fails_onwards;

__attribute__((constructor)) static void start(void) {
    const char *first = getenv("FAIL_ALLOCATION");
    first_failure = first ? strtol(first, NULL, 10) : 0;
    fails_onwards = getenv("FAIL_ONWARDS") != NULL;
    allocations = 0;
    unsetenv("LD_PRELOAD"); /* the preprocessor is not under test */
}

__attribute__((destructor)) static void finish(void) {
    long count = allocations;
    FILE *file = getenv("FAIL_COUNT") ? fopen(getenv("FAIL_COUNT"), "w") : NULL;
    if (file) {
        fprintf(file, "%ld", count);
        fclose(file);
    }
}

static bool fails(void) {
    long number = ++allocations;
    if (!first_failure || number < first_failure || (number > first_failure && !fails_onwards))
        return false;
    if (getenv("FAIL_TRAP"))
        raise(SIGTRAP);
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size) { return fails() ? NULL : __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return fails() ? NULL : __libc_calloc(count, size); }
void *realloc(void *memory, size_t size) { return fails() ? NULL : __libc_realloc(memory, size); }

void *aligned_alloc(size_t alignment, size_t size) {
    return fails() ? NULL : __libc_memalign(alignment, size);
}

void *mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset) {
    return fails()
               ? MAP_FAILED
               : (void *)syscall(SYS_mmap, address, size, protection, flags, descriptor, offset);
}

int open(const char *path, int flags, ...) {
    bool is_unnamed = (flags & O_TMPFILE) == O_TMPFILE;
    if (is_unnamed && getenv("FAIL_UNNAMED_FILES")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    va_list arguments;
    va_start(arguments, flags);
    int mode = is_unnamed || flags & O_CREAT ? va_arg(arguments, int) : 0;
    va_end(arguments);
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
