/* Calling one function or vertex on one tile, with no job file (docs/call.md). */
#ifndef IPUSIM_CALL_H
#define IPUSIM_CALL_H

#include "ipusim/run.h"
#include "ipusim/toolchain.h"

typedef struct ipusim_call ipusim_call;

enum {
    IPUSIM_CALL_DEFAULT = 0, /* what the vertex class says, or else the supervisor */
    IPUSIM_CALL_SUPERVISOR = 1,
    IPUSIM_CALL_WORKER = 2,
    IPUSIM_CALL_ALL_WORKERS = 3
};

enum { IPUSIM_CALL_PROFILE = 1 /* count executions, cycles and stalls for each source line */ };

/* Each list of strings ends with null, and may itself be null. The strings are written as for the
 * options of `ipusim call` that are named here. */
typedef struct ipusim_call_options {
    uint32_t size;
    uint32_t flags;       /* IPUSIM_CALL_PROFILE */
    int32_t context;      /* IPUSIM_CALL_DEFAULT and those after it */
    uint32_t stack_bytes; /* of each context; 0 for 1 KiB */
    const ipusim_source_options *source_options;
    const char *const *sources;
    const char *entry;            /* null if the first source has one global function */
    const char *const *buffers;   /* --buffer */
    const char *const *tables;    /* --table */
    const char *const *arguments; /* --arg */
    const char *const *registers; /* --reg */
    const char *const *state;     /* --state */
    const char *const *fields;    /* --field */
    const char *const *symbols;   /* --symbol */
    const char *const *shown;     /* --print */
} ipusim_call_options;

/* Assembles and links the sources, and loads them and the arguments on a tile. */
IPUSIM_API ipusim_status ipusim_call_create(const ipusim_call_options *options,
                                            const ipusim_run_options *run_options,
                                            ipusim_call **call, ipusim_error **error);

/* The simulation to run, in which every buffer is an input and an output. It belongs to the call,
 * and lives as long. */
IPUSIM_API ipusim_simulation *ipusim_call_simulation(const ipusim_call *call);

/* Describes the run, as IPUSIM_SUMMARY_TEXT or IPUSIM_SUMMARY_JSON. */
IPUSIM_API ipusim_status ipusim_call_report(const ipusim_call *call, int32_t form,
                                            ipusim_text **text, ipusim_error **error);

#endif
