/* More steps for programs: control flow, calls of the host, and the tiles' own registers
 * (docs/graphs.md). As in ipusim/graph.h, each call appends to `program`, and a name may be null.
 */
#ifndef IPUSIM_CONTROL_H
#define IPUSIM_CONTROL_H

#include "ipusim/engine.h"

/* As ipusim_program_repeat_while, but stops when the predicate is not zero. */
IPUSIM_API ipusim_status ipusim_program_repeat_until(ipusim_program *program,
                                                     const ipusim_program *condition,
                                                     const ipusim_tensor *predicate,
                                                     const ipusim_program *body,
                                                     ipusim_error **error);
/* Runs bodies[i] if `control`, one 32-bit integer, has the bits of values[i]. If it matches none,
 * runs `otherwise`, which may be null. */
IPUSIM_API ipusim_status ipusim_program_switch(ipusim_program *program,
                                               const ipusim_tensor *control, const int32_t *values,
                                               ipusim_program *const *bodies, uint32_t count,
                                               const ipusim_program *otherwise,
                                               ipusim_error **error);
/* Fails the run with IPUSIM_PROGRAM_FAILED, the class "abort" and this message. */
IPUSIM_API ipusim_status ipusim_program_abort(ipusim_program *program, const char *message,
                                              ipusim_error **error);
/* Has the results of `count` calls of ipusim_program_copy, but neighbours share one exchange unless
 * one of them uses what another writes. */
IPUSIM_API ipusim_status ipusim_program_copies(ipusim_program *program, ipusim_tensor *const *from,
                                               ipusim_tensor *const *to, uint64_t count,
                                               const char *name, ipusim_error **error);
/* Copies `from` of replica senders[i] to `to` of replica receivers[i]. Each replica receives at
 * most once, and one that does not keeps its `to`. */
IPUSIM_API ipusim_status ipusim_program_copy_across_replicas(
    ipusim_program *program, const ipusim_tensor *from, const ipusim_tensor *to,
    const uint32_t *senders, const uint32_t *receivers, uint32_t count, ipusim_error **error);
/* Says that what the tensor has held so far does not matter, so that its memory can be shared
 * before this step even if it is read without being filled. Takes no cycles. */
IPUSIM_API ipusim_status ipusim_program_discard(ipusim_program *program,
                                                const ipusim_tensor *tensor, ipusim_error **error);

/* ---- Host functions. Each argument travels as a FIFO, named NAME#in0, NAME#out0 and so on. ----
 */

/* The first call of a name fixes the types and sizes of its arguments. */
IPUSIM_API ipusim_status ipusim_program_call_host(ipusim_program *program, const char *function,
                                                  ipusim_tensor *const *inputs,
                                                  uint32_t input_count,
                                                  ipusim_tensor *const *outputs,
                                                  uint32_t output_count, ipusim_error **error);
/* Reads the inputs and fills the outputs. Returns 0, or else the run fails. */
typedef int32_t (*ipusim_host_function)(void *user, const void *const *inputs,
                                        void *const *outputs);
IPUSIM_API ipusim_status ipusim_engine_connect_host_function(ipusim_engine *engine,
                                                             const char *function,
                                                             ipusim_host_function callback,
                                                             void *user, ipusim_error **error);

/* ---- Registers ---- */

/* Reads a tile's cycle counter, which starts at 0 in each run, into two new uint32 on that tile,
 * the low word first. Unless it is null, the earlier stamp `since` is subtracted. */
IPUSIM_API ipusim_status ipusim_program_cycle_stamp(ipusim_program *program, uint32_t tile,
                                                    const ipusim_tensor *since, const char *name,
                                                    ipusim_tensor **stamp, ipusim_error **error);

/* The bits of $FP_ICTL, with which every vertex starts. */
enum {
    IPUSIM_FLOAT_TRAP_INVALID = 1,
    IPUSIM_FLOAT_TRAP_DIVIDE_BY_ZERO = 2,
    IPUSIM_FLOAT_TRAP_OVERFLOW = 4,
    IPUSIM_FLOAT_STOCHASTIC_ROUNDING = 0x80000,
    IPUSIM_FLOAT_NAN_ON_OVERFLOW = 0x100000
};

/* Clears and then sets some of those bits on every tile. Unless it is null, *before receives a new
 * uint32 tensor with each tile's former bits. */
IPUSIM_API ipusim_status ipusim_program_change_float_control(ipusim_program *program,
                                                             uint32_t clear, uint32_t set,
                                                             const char *name,
                                                             ipusim_tensor **before,
                                                             ipusim_error **error);
IPUSIM_API ipusim_status ipusim_program_restore_float_control(ipusim_program *program,
                                                              const ipusim_tensor *before,
                                                              const char *name,
                                                              ipusim_error **error);
/* The state of the workers' random generators, as uint32 of the shape [tiles, workers, 4]. */
IPUSIM_API ipusim_status ipusim_program_read_generators(ipusim_program *program, const char *name,
                                                        ipusim_tensor **state,
                                                        ipusim_error **error);
IPUSIM_API ipusim_status ipusim_program_write_generators(ipusim_program *program,
                                                         const ipusim_tensor *state,
                                                         const char *name, ipusim_error **error);
/* Between runs, and for no cycles: sets $FP_ICTL on every tile, and gives each worker's generator a
 * state of its own that follows from the seed. After a load all of these are zeros. */
IPUSIM_API ipusim_status ipusim_engine_set_registers(ipusim_engine *engine, uint32_t float_control,
                                                     uint64_t seed, ipusim_error **error);

#endif
