/* .if and its relatives. */
#include "src/toolchain/asm/state.h"

enum test {
    TEST_NONZERO,
    TEST_NEGATIVE,
    TEST_POSITIVE,
    TEST_DEFINED,
    TEST_BLANK,
    TEST_SAME_TEXT,
    TEST_SAME_STRING,
    TEST_NOT = 16 /* added to another */
};

bool asm_is_skipping(const struct assembler *as) {
    return as->conditions.count && !as->conditions.items[as->conditions.count - 1].active;
}

bool asm_is_condition(struct span name) {
    if (name.length < 3 || name.text[0] != '.' || (name.text[1] != 'i' && name.text[1] != 'e'))
        return false;
    for (const struct directive *each = asm_condition_directives; each->name; each++)
        if (span_is(name, each->name))
            return true;
    return false;
}

static bool test_defined(struct assembler *as, bool *holds) {
    struct span name;
    if (!asm_scan_name(as, &name))
        return false;
    int32_t index = names_find(&as->symbol_names, name);
    *holds = index >= 0 && as->symbols.items[index].definition != DEFINED_NOT;
    return true;
}

static bool test_same_text(struct assembler *as, bool *holds) {
    struct span first = asm_scan_field(as);
    if (!asm_expect(as, ","))
        return false;
    const char *start = as->at;
    asm_skip_rest(as);
    *holds = span_equals(first, asm_trim(start, as->at));
    return true;
}

static bool test_same_string(struct assembler *as, bool *holds) {
    struct span first, second;
    if (!asm_scan_string(as, &first) || !asm_expect(as, ",") || !asm_scan_string(as, &second))
        return false;
    *holds = span_equals(first, second);
    return true;
}

static bool run_test(struct assembler *as, enum test test, bool *holds) {
    int64_t number = 0;
    switch (test) {
    case TEST_DEFINED: return test_defined(as, holds);
    case TEST_SAME_TEXT: return test_same_text(as, holds);
    case TEST_SAME_STRING: return test_same_string(as, holds);
    case TEST_BLANK:
        *holds = !asm_peek(as);
        asm_skip_rest(as);
        return true;
    default:
        if (!asm_parse_number(as, INT64_MIN, INT64_MAX, &number))
            return false;
        *holds = test == TEST_NEGATIVE ? number < 0 : test == TEST_POSITIVE ? number > 0 : number;
        return true;
    }
}

static bool decide(struct assembler *as, struct condition *condition, int test) {
    bool holds = false;
    condition->active = false;
    if (condition->decided) {
        asm_skip_rest(as);
        return true;
    }
    if (!run_test(as, test & ~TEST_NOT, &holds))
        return false;
    condition->active = condition->decided = holds != ((test & TEST_NOT) != 0);
    return true;
}

static bool begin(struct assembler *as, int test) {
    bool skipping = asm_is_skipping(as);
    struct condition *condition = ARRAY_PUSH(as->conditions);
    if (!condition)
        return fail_memory(as->error);
    condition->place = asm_place(as, as->statement->text);
    condition->decided = skipping;
    return decide(as, condition, test);
}

static bool check_open(struct assembler *as) {
    return as->conditions.count > as->condition_floor ||
           asm_fail(as, asm_place(as, as->statement->text),
                    "there is no .if for this to belong to");
}

static bool alternative(struct assembler *as, int has_test) {
    if (!check_open(as))
        return false;
    struct condition *condition = &as->conditions.items[as->conditions.count - 1];
    if (condition->seen_else)
        return asm_fail(as, asm_place(as, as->statement->text),
                        "the condition already had its .else");
    if (has_test)
        return decide(as, condition, TEST_NONZERO);
    condition->seen_else = true;
    condition->active = !condition->decided;
    return true;
}

static bool finish(struct assembler *as, int unused) {
    (void)unused;
    if (!check_open(as))
        return false;
    as->conditions.count--;
    return true;
}

const struct directive asm_condition_directives[] = {{".if", begin, TEST_NONZERO},
                                                     {".else", alternative, false},
                                                     {".elseif", alternative, true},
                                                     {".endif", finish, 0},
                                                     {".ifc", begin, TEST_SAME_TEXT},
                                                     {".ifnc", begin, TEST_NOT | TEST_SAME_TEXT},
                                                     {".ifne", begin, TEST_NONZERO},
                                                     {".ifeq", begin, TEST_NOT | TEST_NONZERO},
                                                     {".iflt", begin, TEST_NEGATIVE},
                                                     {".ifge", begin, TEST_NOT | TEST_NEGATIVE},
                                                     {".ifgt", begin, TEST_POSITIVE},
                                                     {".ifle", begin, TEST_NOT | TEST_POSITIVE},
                                                     {".ifdef", begin, TEST_DEFINED},
                                                     {".ifndef", begin, TEST_NOT | TEST_DEFINED},
                                                     {".ifnotdef", begin, TEST_NOT | TEST_DEFINED},
                                                     {".ifb", begin, TEST_BLANK},
                                                     {".ifnb", begin, TEST_NOT | TEST_BLANK},
                                                     {".ifeqs", begin, TEST_SAME_STRING},
                                                     {".ifnes", begin, TEST_NOT | TEST_SAME_STRING},
                                                     {0}};
