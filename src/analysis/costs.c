#include "src/analysis/costs.h"

#include <string.h>

#include "src/analysis/table.h"
#include "src/support/document.h"
#include "src/support/file.h"

#define COSTS_FORMAT "ipusim-costs/1"
#define LARGEST_COST 1e12

/* docs/research.md derives each of these. */
const struct cost_kind energy_kinds[ENERGY_COSTS] = {
    [COST_SUPERVISOR_INSTRUCTION] = {"supervisor_instruction", "supervisor instructions", 4.3},
    [COST_MAIN_INSTRUCTION] = {"main_instruction", "main instructions", 4.3},
    [COST_AUX_INSTRUCTION] = {"aux_instruction", "aux instructions", 4.3},
    [COST_AMP_INSTRUCTION] = {"amp_instruction", "AMP instructions", 20},
    [COST_FLOP] = {"flop", "arithmetic", 0.66},
    [COST_SRAM_LOAD] = {"sram_load", "SRAM loads", 8.5},
    [COST_SRAM_STORE] = {"sram_store", "SRAM stores", 8.5},
    [COST_EXCHANGE_BYTE] = {"exchange_byte", "exchange ports", 1.06},
    [COST_EXCHANGE_BYTE_MM] = {"exchange_byte_mm", "exchange wires", 0.8},
    [COST_LINK_BYTE] = {"link_byte", "links", 162},
    [COST_HOST_BYTE] = {"host_byte", "host", 162},
    [COST_BUSY_CYCLE] = {"busy_cycle", "busy cycles", 22},
    [COST_IDLE_CYCLE] = {"idle_cycle", "idle cycles", 7},
    [COST_LEAKAGE] = {"leakage_mm2_ns", "leakage", 20},
};

const struct cost_kind area_kinds[AREA_COSTS] = {
    [AREA_SRAM] = {"sram_mib", "SRAM", 0.46},       [AREA_CORE] = {"core", "cores", 0.06},
    [AREA_WORKER] = {"worker", "workers", 0.008},   [AREA_AMP] = {"amp", "AMP", 0.06},
    [AREA_LANE] = {"lane_byte", "exchange", 0.014}, [AREA_UNCORE] = {"uncore", "uncore", 80.652},
};

static bool read_cost(const json_t *value, double *cost, struct error *error) {
    *cost = json_number_value(value);
    if (!json_is_number(value))
        return document_refuse(value, "a number", error);
    return (*cost >= 0 && *cost <= LARGEST_COST) ||
           fail_input(error, "a cost must be from 0 to 1e12");
}

static bool read_section(json_t *section, const struct cost_kind *kinds, size_t count,
                         double *costs, struct error *error) {
    const char *keys[ENERGY_COSTS + 1] = {0};
    for (size_t at = 0; at < count; at++)
        keys[at] = kinds[at].key;
    if (section && !document_check_keys(section, keys, error))
        return false;
    for (size_t at = 0; at < count; at++) {
        const json_t *value = json_object_get(section, keys[at]);
        if (value && !document_within(keys[at], read_cost(value, &costs[at], error), error))
            return false;
    }
    return true;
}

static bool read_name(const json_t *given, const char *path, struct costs *costs,
                      struct error *error) {
    const char *name = path_basename(path);
    if (given && !document_string(given, &name, error))
        return false;
    if (given && strlen(name) >= sizeof costs->name)
        return fail_input(error, "a table's name has at most %zu bytes", sizeof costs->name - 1);
    snprintf(costs->name, sizeof costs->name, "%s", name);
    return true;
}

static bool read_table(json_t *table, const char *path, struct costs *costs, struct error *error) {
    static const char *const keys[] = {"format", "name", "picojoules", "square_mm", NULL};
    json_t *energy = json_object_get(table, "picojoules");
    json_t *area = json_object_get(table, "square_mm");
    return document_check_format(table, COSTS_FORMAT, error) &&
           document_check_keys(table, keys, error) &&
           document_within("name", read_name(json_object_get(table, "name"), path, costs, error),
                           error) &&
           document_within(
               "picojoules",
               read_section(energy, energy_kinds, ENERGY_COSTS, costs->picojoules, error), error) &&
           document_within("square_mm",
                           read_section(area, area_kinds, AREA_COSTS, costs->square_mm, error),
                           error);
}

bool costs_open(const char *path, struct costs *costs, struct error *error) {
    *costs = (struct costs){.name = "default", .is_default = !path};
    for (unsigned kind = 0; kind < ENERGY_COSTS; kind++)
        costs->picojoules[kind] = energy_kinds[kind].standard;
    for (unsigned kind = 0; kind < AREA_COSTS; kind++)
        costs->square_mm[kind] = area_kinds[kind].standard;
    if (!path)
        return true;
    struct buffer text = {0};
    json_t *table = file_read(path, DOCUMENT_MAX_BYTES, &text, error)
                        ? document_parse(path, text.data, text.size, error)
                        : NULL;
    bool ok = table && document_within(path, read_table(table, path, costs, error), error);
    json_decref(table);
    buffer_free(&text);
    return ok;
}

static json_t *section_json(const struct cost_kind *kinds, size_t count, const double *costs) {
    json_t *section = json_object();
    for (size_t at = 0; at < count; at++)
        section = with_member(section, kinds[at].key, json_real(costs[at]));
    return section;
}

json_t *costs_json(const struct costs *costs) {
    return json_pack("{ss so so so}", "format", COSTS_FORMAT, "name", document_text(costs->name),
                     "picojoules", section_json(energy_kinds, ENERGY_COSTS, costs->picojoules),
                     "square_mm", section_json(area_kinds, AREA_COSTS, costs->square_mm));
}

double costs_chip_area(const struct costs *costs, struct chip_design design,
                       double parts[AREA_COSTS]) {
    double tiles = (double)design.tiles, total = 0;
    const double amounts[AREA_COSTS] = {
        [AREA_SRAM] = tiles * (double)design.memory_bytes / (1 << 20),
        [AREA_CORE] = tiles,
        [AREA_WORKER] = tiles * (double)design.workers,
        [AREA_AMP] = design.amp_turns ? tiles / (double)design.amp_turns : tiles,
        [AREA_LANE] = tiles * (double)design.lane_bytes,
        [AREA_UNCORE] = 1};
    for (unsigned kind = 0; kind < AREA_COSTS; kind++) {
        parts[kind] = amounts[kind] * costs->square_mm[kind];
        total += parts[kind];
    }
    return total;
}
