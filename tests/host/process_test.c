/* Starting a program leaves the host as it was, whatever state that is in. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/support/process.h"
#include "tests/support/testing.h"

static const struct process_options patient = {.elapsed_ms = 60000};

static struct process_result shell(const char *script, const struct process_options *options) {
    struct process_result result = {0};
    ck_assert_int_eq(process_run((char *[]){"sh", "-c", (char *)script, NULL}, options, &result),
                     0);
    return result;
}

static void expect(const char *script, const struct process_options *options, const char *output,
                   int status) {
    struct process_result result = shell(script, options);
    ck_assert_str_eq(buffer_text(&result.output), output);
    ck_assert_int_eq(result.exit_status, status);
    ck_assert(result.succeeded == (status == 0) && !result.over_limit);
    process_result_free(&result);
}

static volatile sig_atomic_t signals, reaped;

static void reap(int signal) {
    (void)signal;
    signals++;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        reaped++;
}

START_TEST(the_status_arrives_however_the_host_treats_sigchld) {
    void (*const handlers[])(int) = {reap, SIG_IGN, SIG_DFL};
    struct sigaction before, after, wanted = {.sa_handler = handlers[_i / 2]};
    sigset_t child, mask, mask_after, pending;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigaction(SIGCHLD, &wanted, &before);
    pthread_sigmask(_i % 2 ? SIG_BLOCK : SIG_UNBLOCK, &child, &mask);
    expect("echo good", &patient, "good\n", 0);
    expect("exit 7", &patient, "", 7);
    sigpending(&pending);
    pthread_sigmask(SIG_SETMASK, &mask, &mask_after);
    sigaction(SIGCHLD, &before, &after);
    ck_assert(after.sa_handler == wanted.sa_handler);
    ck_assert_int_eq(sigismember(&mask_after, SIGCHLD), _i % 2);
    ck_assert(!signals && !reaped && !sigismember(&pending, SIGCHLD));
    ck_assert(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
}
END_TEST

START_TEST(the_program_inherits_no_signal_state_and_no_descriptor) {
    void (*before)(int) = signal(SIGPIPE, SIG_IGN);
    int null = open("/dev/null", O_RDONLY);
    ck_assert_int_eq(dup2(null, 77), 77);
    struct process_result result = {0};
    char *grep[] = {"grep", "-cE", "^Sig(Blk|Ign):.0+$", "/proc/self/status", NULL};
    ck_assert_int_eq(process_run(grep, &patient, &result), 0);
    ck_assert_str_eq(buffer_text(&result.output), "2\n");
    process_result_free(&result);
    expect("cat; test -e /proc/self/fd/77", &patient, "", 1);
    close(77);
    close(null);
    signal(SIGPIPE, before);
}
END_TEST

START_TEST(closed_standard_descriptors_stay_closed) {
    int saved[3];
    for (int standard = 0; standard < 3; standard++) {
        saved[standard] = fcntl(standard, F_DUPFD_CLOEXEC, 100);
        close(standard);
    }
    struct process_result result = {0};
    int cause = process_run((char *[]){"sh", "-c", "echo a; echo b >&2", NULL}, &patient, &result);
    int left_open = 0;
    for (int standard = 0; standard < 3; standard++) {
        left_open += fcntl(standard, F_GETFD) >= 0;
        dup2(saved[standard], standard);
        close(saved[standard]);
    }
    ck_assert(!cause && !left_open && result.succeeded);
    ck_assert_str_eq(buffer_text(&result.output), "a\n");
    ck_assert_str_eq(buffer_text(&result.messages), "b\n");
    process_result_free(&result);
}
END_TEST

START_TEST(each_limit_stops_the_program) {
    static const struct {
        const char *script;
        struct process_options options;
    } cases[] = {{"sleep 600 & sleep 600", {.elapsed_ms = 50}},
                 {"yes", {.output_bytes = 100000}},
                 {"yes >&2", {.output_bytes = 100000}},
                 {"while :; do :; done", {.cpu_seconds = 1}}};
    struct process_result result = shell(cases[_i].script, &cases[_i].options);
    ck_assert(result.over_limit && !result.succeeded && result.output.size <= 100000);
    process_result_free(&result);
}
END_TEST

START_TEST(options_reach_the_program) {
    setenv("SHOWN", "1", 1);
    setenv("HIDDEN", "2", 1);
    struct process_options options = {.memory_bytes = 64 << 20,
                                      .hidden_variables = (const char *[]){"HIDDEN=", NULL}};
    expect("echo $SHOWN$HIDDEN; ulimit -d; sleep 600 &", &options, "1\n65536\n", 0);
    struct process_result result = {0};
    ck_assert_int_eq(process_run((char *[]){"/no/such/program", NULL}, &patient, &result), ENOENT);
}
END_TEST

static int open_descriptors(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < 256; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

static void *start_several(void *argument) {
    for (int round = 0; round < 5; round++)
        expect("echo same", &patient, "same\n", 0);
    return argument;
}

START_TEST(threads_start_programs_together_and_leak_no_descriptor) {
    int before = open_descriptors();
    pthread_t threads[4];
    for (int index = 0; index < 4; index++)
        ck_assert_int_eq(pthread_create(&threads[index], NULL, start_several, NULL), 0);
    for (int index = 0; index < 4; index++)
        pthread_join(threads[index], NULL);
    ck_assert_int_eq(open_descriptors(), before);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_status_arrives_however_the_host_treats_sigchld, 0, 6);
    tcase_add_test(tests, the_program_inherits_no_signal_state_and_no_descriptor);
    tcase_add_test(tests, closed_standard_descriptors_stay_closed);
    tcase_add_loop_test(tests, each_limit_stops_the_program, 0, 4);
    tcase_add_test(tests, options_reach_the_program);
    tcase_add_test(tests, threads_start_programs_together_and_leak_no_descriptor);
}
