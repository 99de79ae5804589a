/* atexit, and the destructors of static objects. The built-in exit calls them if this file is
 * linked. */
#include <stdlib.h>

#include "lock.h"

struct handler {
    void (*function)(void *);
    void *argument;
    struct handler *earlier;
};

/* As many as C promises need no heap. */
static struct handler first_handlers[32], *latest;
static size_t count;

void *__dso_handle;

int __cxa_atexit(void (*function)(void *), void *argument, void *) {
    __lock_tile();
    struct handler *added = count < sizeof first_handlers / sizeof *first_handlers
                                ? &first_handlers[count++]
                                : malloc(sizeof *added);
    if (added) {
        *added = (struct handler){function, argument, latest};
        latest = added;
    }
    __unlock_tile();
    return added ? 0 : -1;
}

int atexit(void (*function)(void)) { return __cxa_atexit((void (*)(void *))function, NULL, NULL); }

void __run_exit_handlers(void) {
    while (latest) {
        struct handler *handler = latest;
        latest = handler->earlier;
        handler->function(handler->argument);
    }
}
