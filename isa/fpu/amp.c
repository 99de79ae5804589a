/* The accumulating matrix product (AMP) and the slim convolution (SLIC).
 *
 * The units form two sets of eight, and two neighbours form an engine. In one step each enabled
 * unit of a set multiplies the input by one of its four weights, which gives its term. Sums move
 * two units at a time towards unit 0, where they leave; partial sums enter at the last engine. */
#include "isa/fpu/rounding.h"

enum { UNITS_IN_SET = ISA_AMP_UNITS / 2, WEIGHTS_IN_UNIT = ISA_WEIGHT_WORDS / ISA_AMP_UNITS };

/* The fields of the immediate. */
static unsigned enabled_units(uint32_t flags) { return 2 * ((flags >> 4 & 3) + 1); }
static unsigned weight_column(uint32_t flags) { return flags & 3; } /* an f16 or FP8 AMP's phase */
static unsigned f32_amp_phase(uint32_t flags) { return flags & 7; }
static unsigned f32_slic_phase(uint32_t flags) { return flags >> 2 & 1; }

struct step {
    unsigned first, units; /* the set's first unit, and how many are enabled */
    uint32_t terms[UNITS_IN_SET];
    uint32_t partials[2];
    uint32_t out[2];
};

static uint64_t weight(const struct isa_fpu *fpu, unsigned unit, unsigned column) {
    return fpu->weights[WEIGHTS_IN_UNIT * unit + column];
}

/* Products are exact in a double. They are added in lane order and rounded once. */
static void f16_terms(struct isa_fpu *fpu, struct step *step, uint64_t input, unsigned column) {
    double x[4];
    for (unsigned lane = 0; lane < 4; lane++)
        x[lane] = f16_value(fpu, half_lane(input, lane));
    for (unsigned unit = 0; unit < step->units; unit++) {
        uint64_t weights = weight(fpu, step->first + unit, column);
        double sum = -0.0;
        for (unsigned lane = 0; lane < 4; lane++)
            sum += x[lane] * f16_value(fpu, half_lane(weights, lane));
        step->terms[unit] = f32_to_bits((float)sum);
    }
}

static void f8_terms(struct isa_fpu *fpu, struct step *step, uint64_t input, unsigned column) {
    double x[8];
    for (unsigned lane = 0; lane < 8; lane++)
        x[lane] = f8_value(fpu, byte_lane(input, lane), f8_register_format(fpu)) * f8_scale(fpu);
    for (unsigned unit = 0; unit < step->units; unit++) {
        uint64_t weights = weight(fpu, step->first + unit, column);
        double sum = -0.0;
        for (unsigned lane = 0; lane < 8; lane++)
            sum += x[lane] * f8_value(fpu, byte_lane(weights, lane), f8_weight_format(fpu));
        step->terms[unit] = f32_to_bits((float)sum);
    }
}

static void f32_terms(struct isa_fpu *fpu, struct step *step, uint32_t input, unsigned column,
                      unsigned word) {
    for (unsigned unit = 0; unit < step->units; unit++) {
        uint32_t factor = word_lane(weight(fpu, step->first + unit, column), word);
        step->terms[unit] = accumulator_product(fpu, input, factor);
    }
}

/* What reaches a unit from the engine behind it. */
static uint32_t incoming(const struct step *step, const uint32_t *chain, unsigned unit) {
    return unit + 2 < step->units ? chain[unit + 2] : step->partials[unit % 2];
}

/* The first phase swaps roles: sums start from the partials waiting in the odd accumulators, and
 * the finished sums take their place to be shifted out during the other phases. */
static void amp_step(struct isa_fpu *fpu, struct step *step, bool first_phase, bool shift) {
    uint32_t *even = fpu->even + step->first, *odd = fpu->odd + step->first;
    const uint32_t *sums = first_phase ? odd : even, *leaving = first_phase ? even : odd;
    memcpy(step->out, leaving, sizeof step->out);
    for (unsigned unit = 0; unit < step->units; unit++) {
        even[unit] = accumulate(sums[unit], step->terms[unit]);
        if (shift)
            odd[unit] = incoming(step, leaving, unit);
    }
}

static void slic_step(struct isa_fpu *fpu, struct step *step, bool shift) {
    uint32_t *even = fpu->even + step->first;
    memcpy(step->out, even, sizeof step->out);
    for (unsigned unit = 0; unit < step->units; unit++)
        even[unit] = accumulate(shift ? incoming(step, even, unit) : even[unit], step->terms[unit]);
}

enum kind { AMP, SLIC };
enum precision { F8, F16, F32 };

static struct step begin_step(struct isa_fpu *fpu, unsigned set, uint32_t flags, uint64_t partials,
                              enum precision precision) {
    struct step step = {.first = set * UNITS_IN_SET, .units = enabled_units(flags)};
    for (unsigned lane = 0; lane < 2; lane++)
        step.partials[lane] = precision == F32
                                  ? f32_operand(fpu, word_lane(partials, lane))
                                  : f16_operand(fpu, half_lane(partials, 2 * set + lane));
    return step;
}

/* Half results are never rounded stochastically. */
static uint64_t end_step(struct isa_fpu *fpu, const struct step *step, unsigned set,
                         enum precision precision) {
    if (precision == F16)
        return accumulators_to_f16(fpu, step->out, 2, ROUND_TO_NEAREST, 2 * set);
    return word_pair(accumulator_to_f32(fpu, step->out[0]), accumulator_to_f32(fpu, step->out[1]));
}

struct variant {
    enum kind kind;
    enum precision input, partials, results;
    unsigned sets;
};

static uint64_t dot_product_steps(struct isa_fpu *fpu, uint64_t s, uint64_t t, uint32_t flags,
                                  struct variant variant) {
    uint64_t result = 0;
    for (unsigned set = 0; set < variant.sets; set++) {
        struct step step = begin_step(fpu, set, flags, t, variant.partials);
        if (variant.input == F8)
            f8_terms(fpu, &step, s, weight_column(flags));
        else
            f16_terms(fpu, &step, s, weight_column(flags));
        if (variant.kind == AMP)
            amp_step(fpu, &step, weight_column(flags) == 0, true);
        else
            slic_step(fpu, &step, true);
        result |= end_step(fpu, &step, set, variant.results);
    }
    return result;
}

HANDLER(f16v4sisoamp) {
    return dot_product_steps(fpu, s, t, immediate, (struct variant){AMP, F16, F32, F32, 1});
}
HANDLER(f16v4sihoamp) {
    return dot_product_steps(fpu, s, t, immediate, (struct variant){AMP, F16, F32, F16, 1});
}
HANDLER(f16v4hihoamp) {
    return dot_product_steps(fpu, s, t, immediate, (struct variant){AMP, F16, F16, F16, 1});
}
HANDLER(f16v4hihov4amp) {
    return dot_product_steps(fpu, s, t, immediate, (struct variant){AMP, F16, F16, F16, 2});
}
HANDLER(f8v8hihov4amp) {
    return dot_product_steps(fpu, s, t, immediate, (struct variant){AMP, F8, F16, F16, 2});
}

HANDLER(f16v4sisoslic) {
    return dot_product_steps(fpu, s, t, immediate, (struct variant){SLIC, F16, F32, F32, 1});
}
HANDLER(f16v4sihoslic) {
    return dot_product_steps(fpu, s, t, immediate, (struct variant){SLIC, F16, F32, F16, 1});
}
HANDLER(f16v4hihoslic) {
    return dot_product_steps(fpu, s, t, immediate, (struct variant){SLIC, F16, F16, F16, 1});
}
HANDLER(f16v4hihov4slic) {
    return dot_product_steps(fpu, s, t, immediate, (struct variant){SLIC, F16, F16, F16, 2});
}
HANDLER(f8v8hihov4slic) {
    return dot_product_steps(fpu, s, t, immediate, (struct variant){SLIC, F8, F16, F16, 2});
}

/* An f32 step uses half a weight, so sums shift only in even phases. The second set runs one phase
 * behind the first. */
static struct step f32_step(struct isa_fpu *fpu, enum kind kind, unsigned set, uint32_t input,
                            uint64_t partials, uint32_t flags) {
    struct step step = begin_step(fpu, set, flags, partials, F32);
    if (kind == AMP) {
        unsigned phase = (f32_amp_phase(flags) - set) % 8;
        f32_terms(fpu, &step, input, phase / 2, phase % 2);
        amp_step(fpu, &step, phase == 0, phase % 2 == 0);
    } else {
        unsigned phase = (f32_slic_phase(flags) - set) % 2;
        f32_terms(fpu, &step, input, weight_column(flags), phase);
        slic_step(fpu, &step, phase == 0);
    }
    return step;
}

static uint64_t f32_one_set(struct isa_fpu *fpu, enum kind kind, uint32_t input, uint64_t partials,
                            uint32_t flags) {
    struct step step = f32_step(fpu, kind, 0, input, partials, flags);
    return end_step(fpu, &step, 0, F32);
}

/* $TAS delays the input for the second set. The result comes from the set that shifted. */
static uint64_t f32_two_sets(struct isa_fpu *fpu, enum kind kind, uint32_t input, uint64_t partials,
                             uint32_t flags) {
    struct step steps[2] = {f32_step(fpu, kind, 0, input, partials, flags),
                            f32_step(fpu, kind, 1, fpu->tas, partials, flags)};
    unsigned shifted = (kind == AMP ? f32_amp_phase(flags) : f32_slic_phase(flags)) % 2;
    fpu->tas = f32_flush(input);
    return end_step(fpu, &steps[shifted], shifted, F32);
}

HANDLER(f32sisoamp) { return f32_one_set(fpu, AMP, word_lane(s, 0), t, immediate); }
HANDLER(f32sisov2amp) { return f32_two_sets(fpu, AMP, word_lane(s, 0), t, immediate); }
HANDLER(f32sisoslic) { return f32_one_set(fpu, SLIC, word_lane(s, 0), t, immediate); }
HANDLER(f32sisov2slic) { return f32_two_sets(fpu, SLIC, word_lane(s, 0), t, immediate); }
