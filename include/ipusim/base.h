/* What all of the ipusim ABI shares: versions, status codes, errors and the release of handles.
 *
 * A function that can fail returns a status and takes `ipusim_error **error` last. That may be
 * null; otherwise a failure stores an error there, which the caller releases.
 * An options struct starts with its `size`: zero the struct and set that to its sizeof. */
#ifndef IPUSIM_BASE_H
#define IPUSIM_BASE_H

#include <stdint.h>

#ifdef __cplusplus
#define IPUSIM_API extern "C" __attribute__((visibility("default")))
#else
#define IPUSIM_API __attribute__((visibility("default")))
#endif

/* Rises when functions or option fields are added. Nothing is ever removed. */
#define IPUSIM_ABI_VERSION 2

IPUSIM_API uint32_t ipusim_abi_version(void);
IPUSIM_API const char *ipusim_version(void);

/* Says whose fault a failure is. */
typedef int32_t ipusim_status;
enum {
    IPUSIM_OK = 0,
    IPUSIM_INVALID_ARGUMENT = 1, /* the caller's: a bad handle, value or order of calls */
    IPUSIM_INVALID_INPUT = 2,    /* a file's or a graph's */
    IPUSIM_DOES_NOT_FIT = 3,     /* the program needs more SRAM than a tile has */
    IPUSIM_PROGRAM_FAILED = 4,   /* the simulated program's: a fault, deadlock or the cycle limit */
    IPUSIM_DEVICE_FAILED = 5,    /* the simulated device's, such as a link that is down */
    IPUSIM_CANCELLED = 6,
    IPUSIM_TIMED_OUT = 7,
    IPUSIM_IO_ERROR = 8,  /* the host's: a file cannot be read or written */
    IPUSIM_NO_MEMORY = 9, /* the host's */
    IPUSIM_UNIMPLEMENTED = 10,
    IPUSIM_INTERNAL_ERROR = 11 /* ours */
};

/* What makes a failed device usable again. */
typedef int32_t ipusim_recovery;
enum {
    IPUSIM_RECOVERY_NONE = 0,
    IPUSIM_RECOVERY_IPU_RESET = 1,
    IPUSIM_RECOVERY_LINK_RESET = 2,
    IPUSIM_RECOVERY_PARTITION_RESET = 3,
    IPUSIM_RECOVERY_FULL_RESET = 4
};

IPUSIM_API const char *ipusim_status_name(ipusim_status status);
IPUSIM_API const char *ipusim_recovery_name(ipusim_recovery recovery);

/* Gives up a handle of any type, in any order and from any thread. Null is ignored. */
IPUSIM_API void ipusim_release(void *handle);

/* Strings are UTF-8, never null, and live as long as the error. */
typedef struct ipusim_error ipusim_error;
IPUSIM_API ipusim_status ipusim_error_status(const ipusim_error *error);
/* A finer name than the status, such as "unknown_field"; the status's name if there is none. */
IPUSIM_API const char *ipusim_error_class(const ipusim_error *error);
IPUSIM_API const char *ipusim_error_message(const ipusim_error *error);
IPUSIM_API ipusim_recovery ipusim_error_recovery(const ipusim_error *error);
/* The registers of a faulting tile, or every tile's memory as JSON for a graph or model that does
 * not fit; otherwise empty. */
IPUSIM_API const char *ipusim_error_dump(const ipusim_error *error);
/* Returns 1 and stores the field, such as "tile" or "bytes_needed", or returns 0. */
IPUSIM_API int32_t ipusim_error_field(const ipusim_error *error, const char *name, int64_t *value);
/* The names of the error's fields, from index 0 until null. */
IPUSIM_API const char *ipusim_error_field_name(const ipusim_error *error, uint32_t index);

/* Text that the library made for the caller. */
typedef struct ipusim_text ipusim_text;
IPUSIM_API const char *ipusim_text_data(const ipusim_text *text);
IPUSIM_API uint64_t ipusim_text_size(const ipusim_text *text);

/* Refuses paths of which two are one file, or one is a file that was read to make a handle: a
 * target, an executable, a model or samples. Both lists end with null. A function that reads and
 * writes in one call does this itself, and so does a simulation. */
IPUSIM_API ipusim_status ipusim_check_outputs(const void *const *handles, const char *const *paths,
                                              ipusim_error **error);

/* The candidate that `word` most likely misspells, or null. */
IPUSIM_API const char *ipusim_suggest(const char *word, const char *const *candidates,
                                      uint64_t count);

#endif
