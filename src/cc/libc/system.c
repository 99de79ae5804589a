/* What newlib asks of the system under it: a heap and a lock. A tile has no time of day and no
 * environment. */
#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <time.h>

#include "lock.h"

extern char __heap_start[], __heap_end[];

void *_sbrk_r(struct _reent *, ptrdiff_t bytes) {
    static size_t used;
    if (bytes > (ptrdiff_t)((size_t)__heap_end - (size_t)__heap_start - used))
        return (void *)-1;
    used += (size_t)bytes;
    return __heap_start + used - bytes;
}

void __malloc_lock(struct _reent *) { __lock_tile(); }
void __malloc_unlock(struct _reent *) { __unlock_tile(); }

enum { SUPERVISOR = 8 /* after the most workers that a target may have */, CONTEXTS };

static volatile unsigned wants_lock[CONTEXTS];
static unsigned depths[CONTEXTS];

static unsigned own_context(void) {
    return __builtin_ipu_is_worker_mode() ? __builtin_ipu_get_worker_id() : SUPERVISOR;
}

static unsigned any_wants_lock(unsigned first, unsigned end) {
    unsigned any = 0;
    for (unsigned context = first; context < end; context++)
        any |= wants_lock[context];
    return any;
}

/* Burns's algorithm, since the tile has no atomic instruction: give way to the lower contexts, and
 * wait out the higher ones. */
void __lock_tile(void) {
    unsigned own = own_context();
    if (depths[own]++)
        return;
    do {
        wants_lock[own] = 0;
        while (any_wants_lock(0, own))
            continue;
        wants_lock[own] = 1;
    } while (any_wants_lock(0, own));
    while (any_wants_lock(own + 1, CONTEXTS))
        continue;
    __asm__ volatile("" : : : "memory");
}

void __unlock_tile(void) {
    unsigned own = own_context();
    __asm__ volatile("" : : : "memory");
    if (!--depths[own])
        wants_lock[own] = 0;
}

void *_memalign_r(struct _reent *, size_t alignment, size_t size);

void *memalign(size_t alignment, size_t size) { return _memalign_r(_REENT, alignment, size); }
void *aligned_alloc(size_t alignment, size_t size) { return memalign(alignment, size); }

int posix_memalign(void **memory, size_t alignment, size_t size) {
    *memory = memalign(alignment, size);
    return *memory ? 0 : ENOMEM;
}

char *getenv(const char *) { return NULL; }
clock_t clock(void) { return (clock_t)-1; }

time_t time(time_t *now) {
    if (now)
        *now = -1;
    return -1;
}
