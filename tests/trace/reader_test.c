/* The reader against damaged input, and the public functions against bad arguments. */
#include <stdlib.h>
#include <string.h>

#include "ipusim/sweep.h"
#include "src/analysis/report.h"
#include "src/support/file.h"
#include "src/trace/text.h"
#include "tests/support/testing.h"

#ifdef __SANITIZE_ADDRESS__
enum { STRIDE = 7 };
#else
enum { STRIDE = 1 };
#endif

static struct buffer golden_trace(void) {
    struct buffer path = {0}, trace = {0};
    struct error error = {0};
    buffer_printf(&path, "%s/traces/ring.json", getenv("IPUSIM_SOURCE"));
    ck_assert(file_read(path.data, SIZE_MAX, &trace, &error));
    buffer_free(&path);
    return trace;
}

static ipusim_status report_on(const char *bytes, size_t size) {
    struct trace_reader reader;
    struct error error = {0};
    struct buffer text = {0};
    bool ok = trace_reader_open_bytes(&reader, "t", bytes, size, &error) &&
              trace_report(&reader, &(ipusim_report_options){0}, &text);
    ipusim_status status = error.status;
    trace_reader_close(&reader);
    buffer_free(&text);
    error_clear(&error);
    return ok == (status == IPUSIM_OK) ? status : IPUSIM_INTERNAL_ERROR;
}

START_TEST(every_truncation_is_refused) {
    struct buffer trace = golden_trace();
    size_t whole = trace.size - strlen("\n");
    for (size_t size = 0; size < whole; size += STRIDE)
        ck_assert_int_eq(report_on(trace.data, size), IPUSIM_INVALID_INPUT);
    ck_assert_int_eq(report_on(trace.data, whole), IPUSIM_OK);
    buffer_free(&trace);
}
END_TEST

START_TEST(changed_bytes_are_read_or_refused) {
    static const char replacements[] = "{}[],:\"\\0199-ntu\xff";
    struct buffer trace = golden_trace();
    uint64_t seed = 1;
    for (size_t at = 0; at < trace.size; at += STRIDE) {
        char original = trace.data[at];
        trace.data[at] = replacements[test_random(&seed) % sizeof replacements];
        ipusim_status status = report_on(trace.data, trace.size);
        ck_assert(status == IPUSIM_OK || status == IPUSIM_INVALID_INPUT);
        trace.data[at] = original;
    }
    buffer_free(&trace);
}
END_TEST

START_TEST(text_is_escaped) {
    struct buffer out = {0};
    put_json_string(&out, "a\"\\\n<\xc3\xa9\xff\xed\xa0\x80");
    put_numbers(&out, (const uint64_t[]){0, 7, 7, UINT64_MAX, 10}, 5);
    put_numbers(&out, NULL, 0);
    ck_assert_str_eq(out.data, "\"a\\\"\\\\\\u000a\\u003c\xc3\xa9\\ufffd\\ufffd\\ufffd\\ufffd\""
                               "[0,7,7,18446744073709551615,10][]");
    buffer_free(&out);
}
END_TEST

START_TEST(null_arguments_are_refused) {
    ck_assert_int_eq(ipusim_trace_report(NULL, NULL, NULL, NULL), IPUSIM_INVALID_ARGUMENT);
    ck_assert_int_eq(ipusim_trace_export("t", NULL, NULL, NULL, NULL), IPUSIM_INVALID_ARGUMENT);
    ck_assert_int_eq(ipusim_trace_diff("a", "b", NULL, NULL, NULL, NULL), IPUSIM_INVALID_ARGUMENT);
    ck_assert_int_eq(ipusim_sweep(NULL, NULL, NULL, NULL, NULL), IPUSIM_INVALID_ARGUMENT);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_truncation_is_refused);
    tcase_add_test(tests, changed_bytes_are_read_or_refused);
    tcase_add_test(tests, text_is_escaped);
    tcase_add_test(tests, null_arguments_are_refused);
}
