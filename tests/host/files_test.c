/* The files of a simulation are safe from what the host does with descriptors and forks. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipusim/run.h"
#include "ipusim/trace.h"
#include "src/support/file.h"
#include "tests/graph/fixture.h"

enum { STANDARD = 3 };

struct traced {
    char folder[32], source[64], trace[64];
    ipusim_executable *executable;
    ipusim_simulation *simulation;
};

static void prepare(struct traced *run) {
    static const char text[] = "#define N 3\n.supervisor\n_start: setzi $m0, N\nbr $lr\n";
    struct error error = {0};
    *run = (struct traced){.folder = "/tmp/ipusim-test-XXXXXX"};
    ck_assert(mkdtemp(run->folder));
    snprintf(run->source, sizeof run->source, "%s/a.S", run->folder);
    snprintf(run->trace, sizeof run->trace, "%s/trace.json", run->folder);
    ck_assert(file_write(run->source, text, strlen(text), &error));
}

static bool create(struct traced *run) {
    ipusim_run_options options = {
        .size = sizeof options, .trace = run->trace, .trace_level = "instructions"};
    return ipusim_executable_load(run->source, NULL, &run->executable, NULL) == IPUSIM_OK &&
           ipusim_simulation_create(run->executable, &options, &run->simulation, NULL) == IPUSIM_OK;
}

static void check_trace_and_remove(struct traced *run) {
    ipusim_text *report;
    OK(ipusim_trace_report(run->trace, NULL, &report, &failure));
    ipusim_release(report);
    ipusim_release(run->simulation);
    ipusim_release(run->executable);
    ck_assert(unlink(run->trace) == 0 && unlink(run->source) == 0 && rmdir(run->folder) == 0);
}

static int stray_writes_accepted(void) {
    int count = 0;
    for (int standard = 0; standard < STANDARD; standard++)
        count += write(standard, "stray", 5) >= 0;
    return count;
}

START_TEST(no_file_takes_the_place_of_a_closed_standard_descriptor) {
    struct traced run;
    prepare(&run);
    int saved[STANDARD];
    for (int standard = 0; standard < STANDARD; standard++) {
        saved[standard] = fcntl(standard, F_DUPFD_CLOEXEC, 100);
        close(standard);
    }
    bool ok = create(&run);
    int strays = stray_writes_accepted();
    ok = ok && ipusim_simulation_run(run.simulation, NULL) == IPUSIM_OK;
    strays += stray_writes_accepted();
    for (int standard = 0; standard < STANDARD; standard++) {
        dup2(saved[standard], standard);
        close(saved[standard]);
    }
    ck_assert(ok);
    ck_assert_int_eq(strays, 0);
    check_trace_and_remove(&run);
}
END_TEST

/* As when it releases its copy of a simulation or an engine that is being traced. */
START_TEST(a_child_that_discards_an_output_leaves_its_parents_alone) {
    struct traced run;
    struct output output;
    struct error error = {0};
    struct buffer contents = {0};
    prepare(&run);
    ck_assert(output_open(&output, run.trace, &error) && output_write(&output, "once", 4, &error));
    pid_t child = fork();
    if (child == 0) {
        output_discard(&output);
        _exit(EXIT_SUCCESS);
    }
    int status;
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
    ck_assert(output_commit(&output, &error) && file_read(run.trace, 100, &contents, &error));
    ck_assert_str_eq(buffer_text(&contents), "once");
    buffer_free(&contents);
    ck_assert(unlink(run.trace) == 0 && unlink(run.source) == 0 && rmdir(run.folder) == 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, no_file_takes_the_place_of_a_closed_standard_descriptor);
    tcase_add_test(tests, a_child_that_discards_an_output_leaves_its_parents_alone);
}
