#include "src/target/target_failures.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "sim/pod/failures.h"

static const char *const keys[] = {"fail.link", "fail.chip", "fail.cube"};

enum { FAILURE_TEXT_BYTES = 64 };

bool target_is_failure_key(const char *key) { return strncmp(key, "fail.", strlen("fail.")) == 0; }

static bool take_number(const char **text, uint64_t most, uint64_t *number) {
    const char *start = *text;
    for (*number = 0; **text >= '0' && **text <= '9' && *number <= most / 10; ++*text)
        *number = *number * 10 + (uint64_t)(**text - '0');
    return *text > start && *number <= most;
}

static bool parse(const char *text, struct sim_failure *failure) {
    uint64_t part, other = 0;
    if (!take_number(&text, UINT32_MAX, &part))
        return false;
    if (failure->kind == SIM_FAILED_LINK &&
        (*text++ != '-' || !take_number(&text, UINT32_MAX, &other)))
        return false;
    failure->part = (uint32_t)part;
    failure->other = (uint32_t)other;
    return !*text || (*text++ == '@' && take_number(&text, INT64_MAX, &failure->cycle) && !*text);
}

bool target_add_failure(struct sim_target *target, const char *key, const char *text,
                        struct error *error) {
    struct sim_failure failure = {0};
    while (failure.kind < COUNT_OF(keys) && strcmp(key, keys[failure.kind]) != 0)
        failure.kind++;
    if (failure.kind == COUNT_OF(keys))
        return fail_input(
            error, "unknown parameter '%s'; there are fail.link, fail.chip and fail.cube", key);
    const char *example = failure.kind == SIM_FAILED_LINK ? "3-4" : "3";
    if (!parse(text, &failure))
        return fail_input(error, "%s takes a value such as %s, or %s@1000 with a cycle, not '%s'",
                          key, example, example, text);
    if (target->failure_count == SIM_MAX_FAILURES)
        return fail_input(error, "a target has at most %d failures", SIM_MAX_FAILURES);
    target->failures[target->failure_count++] = failure;
    return true;
}

static bool add_json(struct sim_target *target, const char *key, const json_t *value,
                     struct error *error) {
    char number[FAILURE_TEXT_BYTES];
    snprintf(number, sizeof number, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (!json_is_integer(value) && !json_is_string(value))
        return fail_input(error, "%s takes a string or a number, or a list of them", key);
    return target_add_failure(target, key,
                              json_is_string(value) ? json_string_value(value) : number, error);
}

bool target_add_failures_json(struct sim_target *target, const char *key, const json_t *value,
                              struct error *error) {
    if (!json_is_array(value))
        return add_json(target, key, value, error);
    for (size_t at = 0; at < json_array_size(value); at++)
        if (!add_json(target, key, json_array_get(value, at), error))
            return false;
    return true;
}

static void format(const struct sim_failure *failure, char text[FAILURE_TEXT_BYTES]) {
    int length = snprintf(text, FAILURE_TEXT_BYTES, "%u", failure->part);
    if (failure->kind == SIM_FAILED_LINK)
        length += snprintf(text + length, FAILURE_TEXT_BYTES - length, "-%u", failure->other);
    if (failure->cycle)
        snprintf(text + length, FAILURE_TEXT_BYTES - length, "@%" PRIu64, failure->cycle);
}

bool target_check_failures(const struct sim_target *target, struct error *error) {
    for (size_t at = 0; at < target->failure_count; at++) {
        const char *reason = sim_failure_check(target, &target->failures[at]);
        char text[FAILURE_TEXT_BYTES];
        format(&target->failures[at], text);
        if (reason)
            return fail_input(error, "%s cannot be %s: %s",
                              keys[target->failures[at].kind % COUNT_OF(keys)], text, reason);
    }
    return true;
}

json_t *target_failures_json(const struct sim_target *target) {
    json_t *object = json_object();
    for (size_t at = 0; object && at < target->failure_count; at++) {
        const char *key = keys[target->failures[at].kind];
        char text[FAILURE_TEXT_BYTES];
        format(&target->failures[at], text);
        if (!json_object_get(object, key))
            json_object_set_new(object, key, json_array());
        if (json_array_append_new(json_object_get(object, key), json_string(text)) != 0) {
            json_decref(object);
            object = NULL;
        }
    }
    return object;
}
