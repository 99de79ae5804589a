/* The files that a piece of work has read or is writing, so that no output replaces one of them.
 * A file is known by its inode, whatever path or link leads to it.
 *
 * A public function names its ledger in its `struct error`, which reaches every place that opens a
 * file; file_read and output_open do the rest. Code that opens a file itself, or has another
 * program read it, calls ledger_note. A handle keeps the ledger of the work that made it. */
#pragma once

#include "src/support/error.h"
#include "src/support/names.h"

enum file_use {
    FILE_SOURCE = 1, /* read, and never replaced */
    FILE_ARRAY = 2,  /* read because the caller gave it as a tensor's contents */
    FILE_OUTPUT = 4, /* being written */
    FILE_UPDATE = 8  /* being written with a tensor that the caller asked for; may be an ARRAY */
};

/* Starts as {0}. */
struct ledger {
    struct name_table by_identity; /* indices of the entries */
    struct ledger_entry *items;
    size_t count, capacity;
};

/* An output's hold on its file. Starts as {0}. */
struct ledger_claim {
    struct ledger *ledger;
    size_t entry;
};

/* These use error->ledger, and do nothing without one. They refuse a use that clashes with an
 * earlier one, whichever of the two is the output. */
bool ledger_note(const char *path, enum file_use use, struct error *error);
bool ledger_claim(const char *path, enum file_use use, struct ledger_claim *claim,
                  struct error *error);
/* Notes all that `other` holds. */
bool ledger_include(const struct ledger *other, struct error *error);

void ledger_release(struct ledger_claim *claim);
void ledger_free(struct ledger *ledger);

/* Notes the handles' files, then the paths as outputs, in error->ledger. Both lists end in null. */
bool ledger_check_outputs(const void *const *handles, const char *const *paths,
                          struct error *error);
