#include "src/analysis/scales.h"

#include <stdlib.h>
#include <string.h>

#include "src/support/real.h"
#include "src/support/suggest.h"
#include "src/trace/text.h"

#define FUNCTION_PREFIX "function:"
#define LARGEST_FACTOR 1e6

enum {
    /* Beyond exchange.latency: the farthest row, the drain of the last store and the longest route.
     */
    FLIGHT_BEYOND_LATENCY = 44 + 7 + 112,
    LEAST_AMP_FLOP = 8 /* more than any other instruction does */
};

const char *const scale_names[SCALE_KEYS] = {[SCALE_EXCHANGE] = "exchange",
                                             [SCALE_LINK] = "link",
                                             [SCALE_HOST] = "host",
                                             [SCALE_FLIGHT] = "flight",
                                             [SCALE_SYNC] = "sync",
                                             [SCALE_COMPUTE] = "compute",
                                             [SCALE_AMP] = "amp"};

static bool set_part(struct scales *scales, const char *key, double factor, struct error *error) {
    struct suggestion suggestion = {.word = key};
    for (unsigned part = 0; part < SCALE_KEYS; part++) {
        suggestion_offer(&suggestion, scale_names[part]);
        if (strcmp(key, scale_names[part]) != 0)
            continue;
        if (scales->is_given[part])
            return fail_input(error, "%s is scaled twice", key);
        scales->is_given[part] = true;
        scales->factors[part] = factor;
        return true;
    }
    return fail_input(error,
                      "the key '%s' is not sync, exchange, flight, link, host, compute, amp or "
                      "function:NAME%s",
                      key, suggestion_hint(&suggestion));
}

static bool add_function(struct scales *scales, const char *key, double factor,
                         struct error *error) {
    for (size_t at = 0; at < scales->functions.count; at++)
        if (strcmp(scales->functions.items[at].key, key) == 0)
            return fail_input(error, "%s is scaled twice", key);
    struct function_scale *added = ARRAY_PUSH(scales->functions);
    char *kept = added ? strdup(key) : NULL;
    if (!kept)
        return fail_memory(error);
    *added = (struct function_scale){kept, kept + strlen(FUNCTION_PREFIX), factor};
    return true;
}

/* The last '=' divides it, since the name of a C++ operator may have one. */
static bool parse_scale(const char *text, struct scales *scales, struct error *error) {
    const char *equals = strrchr(text, '=');
    if (!equals)
        return fail_input(error, "'%s' is not of the form KEY=FACTOR, such as sync=0.5", text);
    double factor = 0;
    const char *end = real_parse(equals + 1, &factor);
    if (!end || *end || !(factor >= 0 && factor <= LARGEST_FACTOR))
        return fail_input(error, "in '%s', the factor must be a number from 0 to 1e6", text);
    char *key = strndup(text, (size_t)(equals - text));
    if (!key)
        return fail_memory(error);
    bool is_function = strncmp(key, FUNCTION_PREFIX, strlen(FUNCTION_PREFIX)) == 0;
    bool ok = is_function ? add_function(scales, key, factor, error)
                          : set_part(scales, key, factor, error);
    free(key);
    return ok;
}

bool scales_parse(const char *const *texts, struct scales *scales, struct error *error) {
    *scales = (struct scales){0};
    for (unsigned part = 0; part < SCALE_KEYS; part++)
        scales->factors[part] = 1;
    for (; texts && *texts; texts++)
        if (!parse_scale(*texts, scales, error))
            return false;
    return true;
}

void scales_free(struct scales *scales) {
    for (size_t at = 0; at < scales->functions.count; at++)
        free(scales->functions.items[at].key);
    free(scales->functions.items);
}

/* The part of an exchange in which words are only on their way, which no width shortens: what the
 * longest row has beyond the busiest lane's words. */
static uint64_t flight_cycles(const struct trace_reader *reader,
                              const struct trace_superstep *step) {
    uint64_t longest = 0, most_bytes = 0;
    for (size_t at = 0; at < step->chip->count; at++) {
        longest = max_u64(longest, step->series[TRACE_EXCHANGE].items[at]);
        most_bytes = max_u64(most_bytes, max_u64(step->series[TRACE_BYTES_SENT].items[at],
                                                 step->series[TRACE_BYTES_RECEIVED].items[at]));
    }
    if (!most_bytes || transfer_kind_of(step) != TRANSFER_ON_CHIP)
        return 0;
    uint64_t width = trace_known_parameter(reader, SIM_PARAMETER_exchange_bytes_per_cycle);
    uint64_t beyond_words = longest - min_u64(longest, most_bytes / max_u64(width, 1));
    return min_u64(beyond_words, trace_known_parameter(reader, SIM_PARAMETER_exchange_latency) +
                                     FLIGHT_BEYOND_LATENCY);
}

void scale_exchange(const struct scales *scales, const struct trace_reader *reader,
                    const struct trace_superstep *step, double *cycles) {
    uint64_t flight = flight_cycles(reader, step);
    double factor = scales->factors[transfer_kind_of(step)];
    for (size_t at = 0; at < step->chip->count; at++) {
        uint64_t all = step->series[TRACE_EXCHANGE].items[at], fixed = min_u64(all, flight);
        cycles[at] = (double)fixed * scales->factors[SCALE_FLIGHT] + (double)(all - fixed) * factor;
    }
}

/* Where the trace has only the sum over tiles, each is taken to have had the same share. */
static void scale_function(const struct trace_superstep *step,
                           const struct trace_function *function, double factor, double *cycles) {
    const uint64_t *compute = step->series[TRACE_COMPUTE].items;
    double all = 0;
    for (size_t at = 0; at < step->chip->count; at++)
        all += (double)compute[at];
    double share = ratio((double)function->cycles, all);
    for (size_t at = 0; at < step->chip->count; at++) {
        double own = function->tile_count
                         ? (double)min_u64(compute[at], trace_function_on_tile(step, function, at))
                         : (double)compute[at] * (share < 1 ? share : 1);
        cycles[at] += own * (factor - 1);
    }
}

/* A trace that does not count them is judged by the arithmetic of its aux instructions. */
static uint64_t amp_instructions(bool are_counted, const struct trace_superstep *step, size_t at) {
    if (are_counted)
        return step->series[TRACE_AMP_ISSUED].items[at];
    uint64_t aux = step->series[TRACE_AUX_ISSUED].items[at];
    return step->series[TRACE_FLOP].items[at] / LEAST_AMP_FLOP > aux ? aux : 0;
}

void scale_compute(const struct scales *scales, const struct trace_reader *reader,
                   const struct trace_superstep *step, double *cycles) {
    const uint64_t *compute = step->series[TRACE_COMPUTE].items;
    for (size_t at = 0; at < step->chip->count; at++)
        cycles[at] = (double)compute[at];
    for (size_t index = 0; index < step->functions.count; index++) {
        const struct trace_function *function = &step->functions.items[index];
        for (size_t at = 0; at < scales->functions.count; at++)
            if (strcmp(scales->functions.items[at].name, trace_name(reader, function->name)) == 0)
                scale_function(step, function, scales->functions.items[at].factor, cycles);
    }
    /* With all workers taking part, an AMP instruction adds a cycle for each of its turns. */
    double amp_turns = (double)trace_known_parameter(reader, SIM_PARAMETER_worker_amp);
    bool are_counted = trace_has_activity(reader);
    for (size_t at = 0; at < step->chip->count; at++) {
        double amp_share =
            ratio((double)amp_instructions(are_counted, step, at) * amp_turns, (double)compute[at]);
        double by_amp = 1 + (amp_share < 1 ? amp_share : 1) * (scales->factors[SCALE_AMP] - 1);
        cycles[at] = cycles[at] > 0 ? cycles[at] * by_amp * scales->factors[SCALE_COMPUTE] : 0;
    }
}
