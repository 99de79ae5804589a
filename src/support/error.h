/* Inside the library a function returns false and fills a struct error, which starts as {0}. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "ipusim/base.h"

enum { ERROR_MAX_FIELDS = 8 };

struct error {
    ipusim_status status;
    ipusim_recovery recovery;
    const char *class_name; /* static, or null */
    char *message, *dump;   /* owned, or null */
    struct {
        const char *name; /* static */
        int64_t value;
    } fields[ERROR_MAX_FIELDS];
    unsigned field_count;
    struct ledger *ledger; /* the files of the work that may fail (ledger.h); borrowed, or null */
};

/* The first failure stays: later ones are its consequences. */
__attribute__((format(printf, 3, 4))) void error_set(struct error *error, ipusim_status status,
                                                     const char *format, ...);
/* Puts text, such as a file and a key, in front of the message. */
__attribute__((format(printf, 2, 3))) void error_prefix(struct error *error, const char *format,
                                                        ...);
void error_add_field(struct error *error, const char *name, int64_t value);
const char *error_message(const struct error *error);
void error_clear(struct error *error);
/* Clears `from`, and gives its failure to `to` unless that has one. Each keeps its ledger. */
void error_move(struct error *to, struct error *from);

/* Set the error and give false, in a way that compilers can see. */
#define fail(...) (error_set(__VA_ARGS__), error_false())
#define fail_input(error, ...) fail(error, IPUSIM_INVALID_INPUT, __VA_ARGS__)
#define fail_argument(error, ...) fail(error, IPUSIM_INVALID_ARGUMENT, __VA_ARGS__)
#define fail_memory(error) fail(error, IPUSIM_NO_MEMORY, "the host is out of memory")

static inline bool error_false(void) { return false; }

/* Ends a public function: hands a failure to the caller, clears *error and gives its status. */
ipusim_status error_publish(struct error *error, ipusim_error **out);
/* What a published error holds. */
const struct error *error_contents(const ipusim_error *error);

const char *status_name(ipusim_status status);
const char *recovery_name(ipusim_recovery recovery);
