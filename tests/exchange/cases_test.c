/* Rows made by Graphcore's tools and by generators that have run on hardware. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "isa/csr.h"
#include "sim/geometry.h"
#include "tests/exchange/rig.h"

enum { NOBODY = SIM_MAX_TILES };

struct exchange_case {
    const json_t *json;
    struct exchange_transfer *transfers;
    size_t count;
};

static uint32_t number_at(const json_t *object, const char *key) {
    return (uint32_t)json_integer_value(json_object_get(object, key));
}

static struct exchange_case read_case(const json_t *json) {
    const json_t *list = json_object_get(json, "transfers");
    struct exchange_case test = {json, NULL, json_array_size(list)};
    test.transfers = calloc(test.count, sizeof *test.transfers);
    for (size_t at = 0; at < test.count; at++) {
        const json_t *item = json_array_get(list, at);
        test.transfers[at] = (struct exchange_transfer){
            number_at(item, "src_tile"), number_at(item, "src_addr"), number_at(item, "dst_tile"),
            number_at(item, "dst_addr"), number_at(item, "words")};
    }
    return test;
}

/* Every tile waits before its row, a late one for a cycle more. */
static void load_row(struct rig *rig, unsigned number, const json_t *row, const json_t *csrs,
                     bool late) {
    size_t count = json_array_size(row);
    uint32_t *words = calloc(count + 2, sizeof *words);
    words[0] = INSN(SYNC, 3);
    words[1] = INSN(DELAY, late);
    for (size_t at = 0; at < count; at++)
        words[2 + at] = (uint32_t)strtoul(json_string_value(json_array_get(row, at)), NULL, 16);
    struct sim_tile *tile = rig_load_rows(rig, number, words, count + 2);
    sim_tile_put_csr(tile, SIM_SUPERVISOR, CSR_INCOMING_BASE, number_at(csrs, "INCOMING_BASE"));
    sim_tile_put_csr(tile, SIM_SUPERVISOR, CSR_OUTGOING_BASE, number_at(csrs, "OUTGOING_BASE"));
    free(words);
}

static bool delivers(const struct exchange_case *test, int engine, unsigned late_tile) {
    struct rig rig = rig_create(NULL, engine);
    const char *key;
    json_t *row;
    json_object_foreach(json_object_get(test->json, "rows"), key, row) {
        unsigned number = (unsigned)strtoul(key, NULL, 10);
        load_row(&rig, number, row, json_object_get(json_object_get(test->json, "csrs"), key),
                 number == late_tile);
    }
    for (unsigned number = 0; number < SIM_MAX_TILES; number += 500)
        if (!sim_chip_tile(rig.chip, number))
            RIG_LOAD(&rig, number, INSN(SANS, 0), INSN(SYNC, 1), INSN(BR, ISA_M_LR));
    rig_fill_transfers(&rig, test->transfers, test->count);
    bool delivered =
        rig_run_rows(&rig) == SIM_STOP_HALTED && rig_delivered(&rig, test->transfers, test->count);
    /* The barrier, our own delay, the longest row and the branch. */
    if (delivered && late_tile == NOBODY)
        ck_assert_uint_eq(sim_chip_cycle(rig.chip), 126 + 1 + number_at(test->json, "cycles") + 1);
    rig_destroy(&rig);
    return delivered;
}

static void check_case(const json_t *json, int engine) {
    struct exchange_case test = read_case(json);
    const char *id = json_string_value(json_object_get(json, "id"));
    ck_assert_msg(delivers(&test, engine, NOBODY), "%s does not deliver its words", id);
    for (size_t at = 0; at < test.count; at++) {
        unsigned receiver = test.transfers[at].to_tile;
        if (receiver != test.transfers[at].from_tile) {
            ck_assert_msg(!delivers(&test, engine, receiver), "%s survives a late receiver", id);
            break;
        }
    }
    free(test.transfers);
}

START_TEST(every_case_delivers_its_words_but_not_to_a_late_receiver) {
    const char *path = test_data_path("reference/exchange/cases.jsonl");
    if (!path)
        return;
    FILE *file = fopen(path, "r");
    ck_assert_ptr_nonnull(file);
    char *line = NULL;
    size_t capacity = 0, cases = 0;
    for (; getline(&line, &capacity, file) > 0; cases++) {
        json_t *json = json_loads(line, 0, NULL);
        ck_assert_ptr_nonnull(json);
        check_case(json, _i);
        json_decref(json);
    }
    ck_assert_uint_ge(cases, 235);
    free(line);
    fclose(file);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_case_delivers_its_words_but_not_to_a_late_receiver, 0,
                        RIG_ENGINES);
}
