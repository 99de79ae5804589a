/* Every form in the table runs on a tile, in both engines, and its result is checked. */
#include <string.h>

#include "tests/isa/model.h"

static struct rig c600, gc200;

static void open_rigs(void) {
    rig_open(&c600, ISA_IPU21);
    rig_open(&gc200, ISA_IPU2);
}

static void close_rigs(void) {
    rig_close(&c600);
    rig_close(&gc200);
}

static void check_form(struct rig *rig, const struct isa_form *form) {
    switch (form->action) {
    case ISA_DO_AUX: check_aux_form(rig, form); break;
    case ISA_DO_INTEGER:
    case ISA_DO_ATOM:
    case ISA_DO_TAPACK:
    case ISA_DO_LOAD:
    case ISA_DO_LOAD_STEP:
    case ISA_DO_STORE:
    case ISA_DO_STORE_STEP:
    case ISA_DO_PACE:
    case ISA_DO_LOAD_DELTA: check_main_form(rig, form); break;
    default: check_control_form(rig, form); break;
    }
}

/* The tile itself reports what it executed, so a new form fails here until it has cases. */
START_TEST(form_gives_the_expected_results) {
    memset(c600.executed, 0, sizeof c600.executed);
    check_form(&c600, &isa_forms[_i]);
    ck_assert_msg(c600.executed[_i], "no checked case executes %s (%08x)", isa_forms[_i].mnemonic,
                  isa_forms[_i].match);
}
END_TEST

static void expect_refusal(struct rig *rig, enum rig_runner runner, const struct isa_form *form) {
    uint64_t seed = form->match;
    struct written insn = written_at_random(form, true, &seed);
    struct rig_state state = {0};
    rig_load(rig, runner, (struct rig_code){{written_word(&insn)}, 1});
    rig_expect(rig, &state, &state, SIM_INVALID_INSTR);
}

START_TEST(ipu21_forms_are_invalid_on_gc200) {
    unsigned refused = 0;
    for (const struct isa_form *form = isa_forms; form < isa_forms + ISA_FORM_COUNT; form++) {
        if (form->arch == ISA_IPU21) {
            expect_refusal(&gc200, RIG_ONE_WORKER, form);
            refused++;
        }
    }
    ck_assert_uint_gt(refused, 0);
}
END_TEST

START_TEST(forms_are_invalid_in_the_wrong_context) {
    for (const struct isa_form *form = isa_forms; form < isa_forms + ISA_FORM_COUNT; form++)
        if (form->contexts != ISA_ANY_CONTEXT)
            expect_refusal(&c600, form->contexts == ISA_WORKER ? RIG_SUPERVISOR : RIG_ONE_WORKER,
                           form);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_unchecked_fixture(tests, open_rigs, close_rigs);
    tcase_add_loop_test(tests, form_gives_the_expected_results, 0, ISA_FORM_COUNT);
    tcase_add_test(tests, ipu21_forms_are_invalid_on_gc200);
    tcase_add_test(tests, forms_are_invalid_in_the_wrong_context);
}
