/* What compiled C++ calls: new and delete, and the guards of static objects. With no exceptions,
 * new aborts when memory runs out. */
#include <new>
#include <stdlib.h>

#include "lock.h"

extern "C" void *memalign(size_t alignment, size_t size);

using std::align_val_t;
using std::nothrow_t;

const nothrow_t std::nothrow{};

static void *or_abort(void *memory) {
    if (!memory)
        abort();
    return memory;
}

/* A program may replace any of them. */
#define REPLACEABLE __attribute__((weak))

REPLACEABLE void *operator new(size_t size) { return or_abort(malloc(size)); }
REPLACEABLE void *operator new(size_t size, const nothrow_t &) noexcept { return malloc(size); }

REPLACEABLE void *operator new(size_t size, align_val_t alignment) {
    return or_abort(memalign(size_t(alignment), size));
}

REPLACEABLE void *operator new[](size_t size) { return operator new(size); }

REPLACEABLE void *operator new[](size_t size, const nothrow_t &tag) noexcept {
    return operator new(size, tag);
}

REPLACEABLE void *operator new[](size_t size, align_val_t alignment) {
    return operator new(size, alignment);
}

REPLACEABLE void operator delete(void *memory) noexcept { free(memory); }
REPLACEABLE void operator delete(void *memory, size_t) noexcept { operator delete(memory); }
REPLACEABLE void operator delete(void *memory, align_val_t) noexcept { free(memory); }
REPLACEABLE void operator delete(void *memory, size_t, align_val_t) noexcept { free(memory); }
REPLACEABLE void operator delete[](void *memory) noexcept { operator delete(memory); }
REPLACEABLE void operator delete[](void *memory, size_t) noexcept { operator delete(memory); }
REPLACEABLE void operator delete[](void *memory, align_val_t) noexcept { free(memory); }
REPLACEABLE void operator delete[](void *memory, size_t, align_val_t) noexcept { free(memory); }

/* The guard's first byte says that the object is ready. The lock is held while it is made. */
extern "C" int __cxa_guard_acquire(volatile unsigned *guard) {
    __lock_tile();
    if (!*guard)
        return 1;
    __unlock_tile();
    return 0;
}

extern "C" void __cxa_guard_release(volatile unsigned *guard) {
    *guard = 1;
    __unlock_tile();
}

extern "C" void __cxa_deleted_virtual() { abort(); }
