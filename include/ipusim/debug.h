/* Stepping an engine's run, stopping it, and looking inside (docs/debugging.md).
 *
 * A run that is "at cycle N" has done everything before that cycle, on every tile, and
 * nothing after. Runs are deterministic, so going back is a replay from cycle 0. */
#ifndef IPUSIM_DEBUG_H
#define IPUSIM_DEBUG_H

#include "ipusim/run.h"

/* One thread at a time may use a debugger and its engine, except to interrupt it. */
typedef struct ipusim_debugger ipusim_debugger;

/* Contexts 0 to 5 are the workers. On a target with more, workers 6 and 7 are contexts 7 and 8. */
enum { IPUSIM_SUPERVISOR = 6 };
#define IPUSIM_WORKER(number) ((number) + ((number) >= IPUSIM_SUPERVISOR))

/* Starts a program of a loaded engine that has neither a trace nor IPUSIM_RUN_CHECK, and stops it
 * at cycle 0. Its outputs and report can be read at every stop. Connections and the printer see
 * each copy once, however often it is replayed. ipusim_engine_run takes a stopped run on to its
 * end. */
IPUSIM_API ipusim_status ipusim_engine_debug(ipusim_engine *engine, uint32_t program,
                                             ipusim_debugger **debugger, ipusim_error **error);
/* The same for a simulation that has not run. */
IPUSIM_API ipusim_status ipusim_debugger_create(ipusim_simulation *simulation,
                                                ipusim_debugger **debugger, ipusim_error **error);

/* A location is a symbol ("work", "grid+256"), an address ("0x4c000"), a register that holds one
 * ("$m3", "$sp+8", of this context), a source line ("heat.S:64"), or a C variable, a vertex's field
 * or a part of one ("rows[3].first"). */
IPUSIM_API ipusim_status ipusim_debugger_resolve(const ipusim_debugger *debugger, uint32_t tile,
                                                 uint32_t context, const char *location,
                                                 uint32_t *address, ipusim_error **error);

enum {
    IPUSIM_POINT_BREAK = 0, /* stops before the instruction issues */
    IPUSIM_POINT_WRITE = 1, /* stops after an instruction or the exchange has written the bytes */
    IPUSIM_POINT_READ = 2,  /* or has read them */
    IPUSIM_POINT_ACCESS = 3 /* or either */
};

/* Sets a breakpoint or a watchpoint, and gives its number, from 1 on. `tiles` is a list such as
 * "0-45,100"; null means every tile that has the location. A watchpoint covers `bytes`, or if that
 * is 0 the whole of a bare symbol, or else one word. */
IPUSIM_API ipusim_status ipusim_debugger_add_point(ipusim_debugger *debugger, int32_t kind,
                                                   const char *tiles, const char *location,
                                                   uint32_t bytes, uint32_t *number,
                                                   ipusim_error **error);

/* Number 0 removes them all. */
IPUSIM_API ipusim_status ipusim_debugger_remove_point(ipusim_debugger *debugger, uint32_t number,
                                                      ipusim_error **error);

/* The point stops only where the expression is not 0; null removes the condition. A breakpoint's is
 * evaluated before the instruction, and a watchpoint's after the access. */
IPUSIM_API ipusim_status ipusim_debugger_set_condition(ipusim_debugger *debugger, uint32_t number,
                                                       const char *condition, ipusim_error **error);
/* From now on each tile lets that many hits of the point pass before it stops there. */
IPUSIM_API ipusim_status ipusim_debugger_set_ignored(ipusim_debugger *debugger, uint32_t number,
                                                     uint64_t count, ipusim_error **error);
/* The point stops only the contexts that have their bits set. The exchange is the supervisor's. */
IPUSIM_API ipusim_status ipusim_debugger_set_contexts(ipusim_debugger *debugger, uint32_t number,
                                                      uint32_t contexts, ipusim_error **error);

/* The next six move the run. All but go_to stop early at a point. When the program fails
 * they give IPUSIM_PROGRAM_FAILED with its report, or IPUSIM_UNIMPLEMENTED if it uses a feature
 * that is not modelled; its state can still be read, and gone back from. */

/* Runs for `cycles`; UINT64_MAX runs to the end. */
IPUSIM_API ipusim_status ipusim_debugger_step_cycles(ipusim_debugger *debugger, uint64_t cycles,
                                                     ipusim_error **error);
/* Runs until a barrier has released; on a pod, to the cycle after the first chip's has. */
IPUSIM_API ipusim_status ipusim_debugger_step_superstep(ipusim_debugger *debugger,
                                                        ipusim_error **error);
/* Runs until one context has issued an instruction. */
IPUSIM_API ipusim_status ipusim_debugger_step_instruction(ipusim_debugger *debugger, uint32_t tile,
                                                          uint32_t context, ipusim_error **error);
enum {
    IPUSIM_STEP_OVER = 0, /* to another line, past calls and macros */
    IPUSIM_STEP_INTO = 1, /* to another line, which may be in a callee */
    IPUSIM_STEP_OUT = 2   /* until the function returns, or the context exits */
};
/* Runs one context on from a frame, of which 0 is the innermost. Only its own points stop it. */
IPUSIM_API ipusim_status ipusim_debugger_step_source(ipusim_debugger *debugger, uint32_t tile,
                                                     uint32_t context, uint32_t frame, int32_t kind,
                                                     ipusim_error **error);
/* Goes back to the latest cycle at which a point would have stopped the run, or else to cycle 0. */
IPUSIM_API ipusim_status ipusim_debugger_reverse(ipusim_debugger *debugger, ipusim_error **error);
/* Goes to any cycle. Going back undoes the changes that were made in later cycles. */
IPUSIM_API ipusim_status ipusim_debugger_go_to(ipusim_debugger *debugger, uint64_t cycle,
                                               ipusim_error **error);

/* Stops the present move soon. Safe from any thread and from a signal handler. */
IPUSIM_API void ipusim_debugger_interrupt(ipusim_debugger *debugger);

enum {
    IPUSIM_STOP_ARRIVED = 0, /* where it was asked to go */
    IPUSIM_STOP_BREAKPOINT = 1,
    IPUSIM_STOP_WATCHPOINT = 2,
    IPUSIM_STOP_INTERRUPTED = 3,
    IPUSIM_STOP_ENDED = 4, /* ipusim_engine_status says how */
    IPUSIM_STOP_FAULTED = 5
};

/* The last five fields hold for a point and for a fault: those of the lowest tile, if several. */
typedef struct ipusim_stop {
    uint32_t size;  /* set by the caller */
    int32_t reason; /* IPUSIM_STOP_* */
    uint64_t cycle;
    uint64_t barriers; /* released so far, on the first chip */
    uint32_t point;
    uint32_t tile, context, pc;
    uint32_t address; /* that was accessed */
    uint32_t reserved;
} ipusim_stop;

/* Says where and why the last move stopped. */
IPUSIM_API ipusim_status ipusim_debugger_stop(const ipusim_debugger *debugger, ipusim_stop *stop,
                                              ipusim_error **error);

/* A register's name, with or without its "$", is "m0", "a7", "a0:1", "sp", "lr", "fp", "pc", an
 * accumulator such as "AACC[3]", a weight such as "CWEI_0_1", or a CSR such as "FP_CTL". Pairs and
 * weights have 64 bits, and the rest 32. */
IPUSIM_API ipusim_status ipusim_debugger_read_register(const ipusim_debugger *debugger,
                                                       uint32_t tile, uint32_t context,
                                                       const char *name, uint64_t *value,
                                                       ipusim_error **error);
IPUSIM_API ipusim_status ipusim_debugger_write_register(ipusim_debugger *debugger, uint32_t tile,
                                                        uint32_t context, const char *name,
                                                        uint64_t value, ipusim_error **error);

/* Copies bytes from or to a tile's memory. */
IPUSIM_API ipusim_status ipusim_debugger_read_memory(const ipusim_debugger *debugger, uint32_t tile,
                                                     uint32_t address, void *data, uint32_t bytes,
                                                     ipusim_error **error);
IPUSIM_API ipusim_status ipusim_debugger_write_memory(ipusim_debugger *debugger, uint32_t tile,
                                                      uint32_t address, const void *data,
                                                      uint32_t bytes, ipusim_error **error);

/* Gives the bits of a number, such as "-3", "0xff" or "1.5", as a value of a NumPy dtype. */
IPUSIM_API ipusim_status ipusim_debugger_parse_value(const char *dtype, const char *text,
                                                     uint64_t *bits, uint32_t *bytes,
                                                     ipusim_error **error);

enum {
    IPUSIM_DESCRIBE_STOP = 0,      /* why it stopped */
    IPUSIM_DESCRIBE_PLACE = 1,     /* the context's next instruction and its source */
    IPUSIM_DESCRIBE_REGISTERS = 2, /* of the context */
    IPUSIM_DESCRIBE_CONTEXTS = 3,  /* where each context of the tile is */
    IPUSIM_DESCRIBE_TILES = 4,     /* what every tile is doing */
    IPUSIM_DESCRIBE_POINTS = 5,
    IPUSIM_DESCRIBE_BACKTRACE = 6, /* the functions that the context is in */
    IPUSIM_DESCRIBE_LOCALS = 7,    /* the variables of a C function */
    IPUSIM_DESCRIBE_FIELDS = 8     /* of the vertex that the context runs */
};

/* Text for people: one of IPUSIM_DESCRIBE_*. */
IPUSIM_API ipusim_status ipusim_debugger_describe(const ipusim_debugger *debugger, int32_t subject,
                                                  uint32_t tile, uint32_t context,
                                                  ipusim_text **text, ipusim_error **error);

/* The same for a frame of the backtrace. */
IPUSIM_API ipusim_status ipusim_debugger_describe_frame(const ipusim_debugger *debugger,
                                                        int32_t subject, uint32_t tile,
                                                        uint32_t context, uint32_t frame,
                                                        ipusim_text **text, ipusim_error **error);

/* Something to look at by name, on one tile or on many. */
typedef struct ipusim_view {
    uint32_t size;
    uint32_t tile, context, frame; /* where names are looked up */
    const char *what;              /* a location, or an expression in C's syntax */
    const char
        *tiles; /* in place of `tile`: a list, or "all" for those that have it; may be null */
    const char *dtype; /* of the elements; null for the variable's own, or else words */
    uint32_t count;    /* of the elements; 0 for a default */
    uint32_t reserved; /* 0 */
} ipusim_view;

enum {
    IPUSIM_SHOW_VALUE = 0, /* the value of an expression */
    IPUSIM_SHOW_MEMORY = 1 /* the elements at a location, or those that a pointer leads to */
};

IPUSIM_API ipusim_status ipusim_debugger_show(const ipusim_debugger *debugger,
                                              const ipusim_view *view, int32_t form,
                                              ipusim_text **text, ipusim_error **error);

/* Writes the elements to a .npy file; by default all of a symbol, variable or field. With `tiles`
 * the array has a row for each, or is flat if their counts differ. `description`, which may be
 * null, becomes a text such as "float32[4, 64]". */
IPUSIM_API ipusim_status ipusim_debugger_dump(const ipusim_debugger *debugger,
                                              const ipusim_view *view, const char *path,
                                              ipusim_text **description, ipusim_error **error);

/* Where it lies on one tile. Any result pointer may be null. The size is 0 and the dtype null where
 * they are not known; the dtype is a static string. */
IPUSIM_API ipusim_status ipusim_debugger_locate(const ipusim_debugger *debugger,
                                                const ipusim_view *view, uint32_t *address,
                                                uint32_t *bytes, const char **dtype,
                                                ipusim_error **error);

/* A register's value in hexadecimal and as the numbers that it may stand for. */
IPUSIM_API ipusim_status ipusim_debugger_show_register(const ipusim_debugger *debugger,
                                                       uint32_t tile, uint32_t context,
                                                       const char *name, ipusim_text **text,
                                                       ipusim_error **error);

/* `count` values of a NumPy dtype, or with null words in hexadecimal. */
IPUSIM_API ipusim_status ipusim_debugger_show_memory(const ipusim_debugger *debugger, uint32_t tile,
                                                     uint32_t address, const char *dtype,
                                                     uint32_t count, ipusim_text **text,
                                                     ipusim_error **error);

/* `count` instructions among their source lines, with the context's next one marked. */
IPUSIM_API ipusim_status ipusim_debugger_disassemble(const ipusim_debugger *debugger, uint32_t tile,
                                                     uint32_t context, uint32_t address,
                                                     uint32_t count, ipusim_text **text,
                                                     ipusim_error **error);

#endif
