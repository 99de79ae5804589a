/* Rows with mistakes in them: those that fault, and those that silently move the wrong words. */
#include <string.h>

#include "isa/csr.h"
#include "sim/geometry.h"
#include "tests/exchange/rig.h"

/* Logical tiles 0 and 2 are physical 0 and 64: T is -31 eastwards, and G is 54. */
enum { SENDER = 0, RECEIVER = 2, SEND_AT = 40, MUX_AT = SEND_AT - 31, SLOT = MUX_AT + 54 };
enum { FROM = 0x60000, TO = 0x70000, OTHER = 0x74000, WORDS = 8, RELEASE = 126 };
enum { MUX, PAIR_MUX, POINTER = 0, FORMAT = 1 };

#define BARRIER INSN(SYNC, 3)
#define HALT INSN(BR, ISA_M_LR)

static void load_sender(struct rig *rig, uint32_t words, unsigned sctl) {
    RIG_LOAD(rig, SENDER, BARRIER, INSN(DELAY, SEND_AT - 1), INSN(SEND, words - 1, FROM / 4, sctl),
             HALT);
    rig_fill(rig, SENDER, FROM, 2 * WORDS);
}

struct listening {
    int select, release, point; /* cycles later than is right */
    uint32_t lane, to;
};

static struct sim_tile *load_receiver(struct rig *rig, struct listening how) {
    int select = MUX_AT + how.select, release = MUX_AT + WORDS + how.release;
    struct sim_tile *tile = RIG_LOAD(
        rig, RECEIVER, BARRIER, INSN(DELAYXPIC, select, MUX, how.lane),
        INSN(DELAYXPIC, release - select - 1, MUX, SIM_MUX_NEUTRAL),
        INSN(DELAYPIC, SLOT + how.point - release - 1, POINTER, how.to / 4), INSN(DELAY, 40), HALT);
    sim_tile_put_csr(tile, SIM_SUPERVISOR, CSR_INCOMING_DELTA, OTHER);
    return tile;
}

/* The buffer holds `count` of the sender's words from `first` on, and nothing after them. */
static void expect_words(const struct rig *rig, uint32_t address, unsigned first, unsigned count) {
    for (unsigned at = 0; at < count; at++)
        ck_assert_uint_eq(rig_word(rig, RECEIVER, address + 4 * at),
                          rig_pattern(SENDER, FROM + 4 * (first + at)));
    ck_assert_uint_eq(rig_word(rig, RECEIVER, address + 4 * count), 0);
}

static const struct {
    struct listening how;
    unsigned sctl, first, count, strays;
} silent_mistakes[] = {
    {{.to = TO}, SIM_SEND_EAST, 0, WORDS, 0},
    {{.to = TO, .select = -5, .release = 20}, SIM_SEND_EAST, 0, WORDS, 0}, /* a silent lane */
    {{.to = TO, .select = 2}, SIM_SEND_EAST, 2, WORDS - 2, 0},
    {{.to = TO, .release = -3}, SIM_SEND_EAST, 0, WORDS - 3, 0},
    {{.to = TO, .point = 1}, SIM_SEND_EAST, 1, WORDS - 1, 1},
    {{.to = TO}, SIM_SEND_WEST, 0, 0, 0},
    {{.to = TO, .lane = 2}, SIM_SEND_EAST, 0, 0, 0},
};

START_TEST(a_mistimed_receiver_gets_the_wrong_words) {
    for (int engine = 0; engine < RIG_ENGINES; engine++) {
        struct rig rig = rig_create(NULL, engine);
        load_sender(&rig, WORDS, silent_mistakes[_i].sctl);
        load_receiver(&rig, silent_mistakes[_i].how);
        ck_assert_int_eq(rig_run_rows(&rig), SIM_STOP_HALTED);
        expect_words(&rig, TO, silent_mistakes[_i].first, silent_mistakes[_i].count);
        expect_words(&rig, OTHER, 0, silent_mistakes[_i].strays);
        rig_destroy(&rig);
    }
}
END_TEST

START_TEST(an_early_pointer_takes_the_last_word_of_the_message_before) {
    struct rig rig = rig_create(NULL, _i);
    load_sender(&rig, 2 * WORDS, SIM_SEND_EAST);
    RIG_LOAD(&rig, RECEIVER, BARRIER, INSN(DELAYXPIC, MUX_AT, MUX, 0),
             INSN(DELAYXPIC, 2 * WORDS - 1, MUX, SIM_MUX_NEUTRAL),
             INSN(DELAYPIC, 54 - 2 * WORDS - 1, POINTER, TO / 4),
             INSN(DELAYPIC, WORDS - 2, POINTER, OTHER / 4), INSN(DELAY, 40), HALT);
    ck_assert_int_eq(rig_run_rows(&rig), SIM_STOP_HALTED);
    expect_words(&rig, TO, 0, WORDS - 1);
    expect_words(&rig, OTHER, WORDS - 1, WORDS + 1);
    rig_destroy(&rig);
}
END_TEST

START_TEST(a_mux_left_on_hears_the_next_exchange) {
    struct rig rig = rig_create(NULL, _i);
    RIG_LOAD(&rig, SENDER, BARRIER, INSN(DELAY, SEND_AT - 1), INSN(SEND, 2, FROM / 4, 1), BARRIER,
             INSN(SEND, 1, FROM / 4 + 3, 1), HALT);
    rig_fill(&rig, SENDER, FROM, WORDS);
    RIG_LOAD(&rig, RECEIVER, BARRIER, INSN(DELAYPIC, 0, POINTER, TO / 4),
             INSN(DELAYXPIC, 0, MUX, 0), INSN(DELAY, 100), BARRIER, INSN(DELAY, 100), HALT);
    ck_assert_int_eq(rig_run_rows(&rig), SIM_STOP_HALTED);
    expect_words(&rig, TO, 0, 5);
    rig_destroy(&rig);
}
END_TEST

static void expect_fault(struct rig *rig, unsigned number, enum sim_fault_kind kind,
                         const char *cause) {
    ck_assert_int_eq(rig_run_rows(rig), SIM_STOP_FAULT);
    const struct sim_fault *fault = &sim_chip_tile(rig->chip, number)->fault;
    ck_assert_str_eq(sim_fault_name(fault->kind), sim_fault_name(kind));
    ck_assert_msg(strstr(fault->cause, cause), "%s", fault->cause);
    rig_destroy(rig);
}

START_TEST(a_store_into_the_running_row_s_element_clashes) {
    struct rig rig = rig_create(NULL, _i);
    load_sender(&rig, WORDS, SIM_SEND_EAST);
    load_receiver(&rig, (struct listening){.to = RIG_CODE + 0x3000});
    expect_fault(&rig, RECEIVER, SIM_CONFLICT, "CLASH_IFETCH");
}
END_TEST

START_TEST(a_store_outside_memory_faults) {
    struct rig rig = rig_create(NULL, _i % 2);
    load_sender(&rig, WORDS, SIM_SEND_EAST);
    load_receiver(&rig, (struct listening){.to = _i / 2 ? 0xe8000 - 8 : 0x1000});
    expect_fault(&rig, RECEIVER, SIM_EXERR, "ADDR");
}
END_TEST

/* One word is stored in SLOT, and the receiver sends one from the same element a little later. */
START_TEST(a_send_clashes_with_a_store_for_six_cycles) {
    int after = _i / 2;
    struct rig rig = rig_create(NULL, _i % 2);
    load_sender(&rig, 1, SIM_SEND_EAST);
    RIG_LOAD(&rig, RECEIVER, BARRIER, INSN(DELAYPIC, 0, POINTER, TO / 4),
             INSN(DELAYXPIC, 0, MUX, 0), INSN(DELAY, SLOT + after - 3),
             INSN(SEND, 0, TO / 4 + 100, 1), INSN(DELAY, 20), HALT);
    if (after >= 1 && after <= 6) {
        expect_fault(&rig, RECEIVER, SIM_CONFLICT, "storing");
        return;
    }
    ck_assert_int_eq(rig_run_rows(&rig), SIM_STOP_HALTED);
    expect_words(&rig, TO, 0, 1);
    rig_destroy(&rig);
}
END_TEST

START_TEST(a_store_while_workers_run_faults) {
    enum { WORKER = RIG_CODE + 20 };
    struct rig rig = rig_create(NULL, _i);
    RIG_LOAD(&rig, SENDER, BARRIER, INSN(DELAY, 200), INSN(SEND, 0, FROM / 4, 1), HALT);
    struct sim_tile *tile =
        RIG_LOAD(&rig, RECEIVER, BARRIER, INSN(SETZI, 0, WORKER), INSN(RUNALL, 0, ISA_M_ZERO, 0),
                 INSN(SYNC, 2), HALT, INSN(SETZI, 0, 100), INSN(BRNZDEC, 0, WORKER + 4),
                 INSN(EXITZ, ISA_M_ZERO));
    sim_tile_put_csr(tile, SIM_SUPERVISOR, CSR_INCOMING_DELTA, TO);
    sim_tile_put_csr(tile, SIM_SUPERVISOR, CSR_INCOMING_MUX, 0);
    expect_fault(&rig, RECEIVER, SIM_EXERR, "WORKERS");
}
END_TEST

/* Tile 3 is the late one of its pair for words going east; its T from tile 0 is -30. */
START_TEST(the_format_must_not_change_under_the_last_word) {
    int last_slot = SLOT + 1, format_at = last_slot + (_i / 2 ? 1 : -1);
    struct rig rig = rig_create(NULL, _i % 2);
    load_sender(&rig, 1, SIM_SEND_EAST);
    RIG_LOAD(&rig, 3, BARRIER, INSN(DELAYPIC, 0, POINTER, TO / 4), INSN(DELAYXPIC, 0, MUX, 0),
             INSN(DELAYPIC, format_at - 2, FORMAT, 1), INSN(DELAY, 20), HALT);
    if (format_at < last_slot) {
        expect_fault(&rig, 3, SIM_EXERR, "MODI");
        return;
    }
    ck_assert_int_eq(rig_run_rows(&rig), SIM_STOP_HALTED);
    ck_assert_uint_eq(rig_word(&rig, 3, TO), rig_pattern(SENDER, FROM));
    rig_destroy(&rig);
}
END_TEST

START_TEST(bad_exchange_instructions_fault) {
    const uint32_t wait = INSN(DELAY, 0), neutral = SIM_MUX_NEUTRAL << 18;
    const struct {
        uint32_t words[3];
        enum sim_fault_kind kind;
        const char *cause;
    } programs[] = {
        {{INSN(SENDPICP, 0, 0, 0, FORMAT), neutral | 1, wait}, SIM_EXCONF, "format"},
        {{INSN(SENDPICP, 0, 0, 0, POINTER), 1U << 31 | neutral, wait}, SIM_EXERR, "ADDR"},
        {{wait, INSN(SENDPICP, 0, 0, 0, POINTER), neutral}, SIM_INVALID_INSTR, "aligned"},
        {{INSN(SEND, 0, 0x1000, 1), wait, wait}, SIM_INVALID_ADDR, "outside"},
        {{INSN(SEND, 7, 0xe8000 / 4 - 4, 1), wait, wait}, SIM_INVALID_ADDR, "outside"},
        {{INSN(SEND, 0, RIG_CODE / 4 + 500, 1), wait, wait}, SIM_CONFLICT, "fetched"},
        {{INSN(SEND, 0, FROM / 4, 1), INSN(SENDOFF, 0, 1, 1), wait}, SIM_UNIMPLEMENTED, "offset"},
        {{INSN(SYNC, 9), wait, wait}, SIM_UNIMPLEMENTED, "zone"},
        {{INSN(SANS, 5), BARRIER, wait}, SIM_EXCONF, "sans"},
        {{INSN(DELAYXPIC, 0, MUX, 0), INSN(SYNC, 6), wait}, SIM_EXCONF, "mux"},
    };
    const uint32_t *words = programs[_i / 2].words;
    struct rig rig = rig_create(NULL, _i % 2);
    RIG_LOAD(&rig, 0, words[0], words[1], words[2], HALT);
    RIG_LOAD(&rig, 100, INSN(DELAY, 1000), HALT);
    expect_fault(&rig, 0, programs[_i / 2].kind, programs[_i / 2].cause);
}
END_TEST

/* Tile 2 is the early one of its pair. The sender's partner cuts in on the third item. */
START_TEST(a_tile_must_not_send_on_a_borrowed_lane) {
    struct rig rig = rig_create(NULL, _i);
    RIG_LOAD(&rig, 0, BARRIER, INSN(DELAY, SEND_AT - 1),
             INSN(SEND, 7, FROM / 8, SIM_SEND_EAST | SIM_SEND_64), HALT);
    RIG_LOAD(&rig, 1, BARRIER, INSN(DELAY, SEND_AT + 1), INSN(SEND, 0, FROM / 4, SIM_SEND_EAST),
             HALT);
    RIG_LOAD(&rig, RECEIVER, BARRIER, INSN(DELAYXPIC, MUX_AT, PAIR_MUX, 0),
             INSN(DELAYPIC, 0, POINTER, TO / 4), INSN(DELAYPIC, 0, FORMAT, 1), INSN(DELAY, 100),
             HALT);
    expect_fault(&rig, RECEIVER, SIM_EXERR, "borrowed");
}
END_TEST

START_TEST(a_tile_that_misses_the_barrier_hangs_the_others) {
    struct rig rig = rig_create(NULL, _i);
    load_sender(&rig, WORDS, SIM_SEND_EAST);
    RIG_LOAD(&rig, RECEIVER, HALT);
    ck_assert_int_eq(rig_run_rows(&rig), SIM_STOP_DEADLOCK);
    rig_destroy(&rig);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_mistimed_receiver_gets_the_wrong_words, 0, 7);
    tcase_add_loop_test(tests, an_early_pointer_takes_the_last_word_of_the_message_before, 0, 2);
    tcase_add_loop_test(tests, a_mux_left_on_hears_the_next_exchange, 0, 2);
    tcase_add_loop_test(tests, a_store_into_the_running_row_s_element_clashes, 0, 2);
    tcase_add_loop_test(tests, a_store_outside_memory_faults, 0, 4);
    tcase_add_loop_test(tests, a_send_clashes_with_a_store_for_six_cycles, 0, 16);
    tcase_add_loop_test(tests, a_store_while_workers_run_faults, 0, 2);
    tcase_add_loop_test(tests, the_format_must_not_change_under_the_last_word, 0, 4);
    tcase_add_loop_test(tests, bad_exchange_instructions_fault, 0, 20);
    tcase_add_loop_test(tests, a_tile_must_not_send_on_a_borrowed_lane, 0, 2);
    tcase_add_loop_test(tests, a_tile_that_misses_the_barrier_hangs_the_others, 0, 2);
}
