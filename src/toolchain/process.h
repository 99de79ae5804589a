/* Runs another program, with no shell, and collects what it prints. */
#pragma once

#include "src/support/buffer.h"

enum { PROCESS_MAX_BYTES = 256 << 20 };

struct process {
    size_t output_limit;
    unsigned cpu_seconds;   /* for it, and for each program that it starts */
    uint64_t time_limit_ms; /* elapsed, in case it waits for something */

    struct buffer output, messages; /* standard output and error; the caller frees them */
    bool succeeded, over_limit;
};

/* `arguments` ends with null. Gives 0, or libuv's code for why the program did not start. */
int process_run(char **arguments, struct process *process);
