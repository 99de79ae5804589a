/* What lets a debugger run an engine's program again from its start. The world outside sees each
 * copy and each printed line once: a replay takes its inputs from a journal. */
#pragma once

#include "src/engine/engine.h"

/* True if this copy has been made before. It then fills `data`, if that is an input's. */
bool replay_repeat_copy(ipusim_engine *engine, const struct attachment *connection, void *data);
bool replay_note_copy(ipusim_engine *engine, const struct attachment *connection, const void *data,
                      struct error *error);
/* True unless this line has been printed before. */
bool replay_note_print(struct replay *replay);
/* A tensor that is written under the debugger starts every replay with those contents. */
bool replay_note_write(ipusim_engine *engine, const struct host_tensor *tensor, const void *data,
                       struct error *error);
