/* What the files of the debugger's commands share. */
#pragma once

#include "tools/ipusim/debug_commands.h"

enum { MOST_WORKERS = 8 };

/* One command line; `words` end with null. */
struct request {
    struct debug_session *session;
    const struct command *command;
    char **words;
    const char *line; /* as it was typed */
    const char *cut;  /* the copy of it that the words are in */
    ipusim_error *error;
};

struct command {
    const char *name, *abbreviation, *operands, *help;
    unsigned least, most;
    bool (*run)(struct request *request);
    int32_t variant;
    bool repeats;
};

/* debug_commands.c. Those that give false have complained. */
__attribute__((format(printf, 1, 2))) bool complain(const char *format, ...);
bool complain_of_usage(const struct command *command);
bool succeeded(struct request *request, ipusim_status status);
/* Leaves *number alone if there is no word. */
bool parse_count(const char *word, uint64_t most, uint64_t *number);
/* The line from the first of these words up to `end`, or if that is null to its own end, with the
 * blanks between them. The caller frees it. */
char *join_words(const struct request *request, char *const *first, char *const *end);
ipusim_view session_view(const struct debug_session *session, const char *what);

/* debug_points.c */
bool run_point(struct request *request);
bool run_condition(struct request *request);
bool run_ignore(struct request *request);
bool run_delete(struct request *request);

/* debug_data.c */
bool run_print(struct request *request);
bool run_examine(struct request *request);
bool run_dump(struct request *request);
bool run_set(struct request *request);
