/* The instructions that use the accumulators, AMP and SLIC included, in real numbers. */
#include "tests/isa/aux_model.h"

static uint32_t single_bits(double value) { return real_encode(&REAL_F32, aux_single(value)); }

static uint32_t plus(uint32_t sum, double term) {
    return single_bits(real_decode(&REAL_F32, sum) + aux_single(term));
}

static double times(struct aux *aux, double x, double y) {
    if (isnan(x * y) && !isunordered(x, y))
        aux->flags |= ISA_FP_INV;
    return x * y;
}

static void read_out(struct aux *aux, const struct real_format *format, unsigned lane,
                     uint32_t sum) {
    double value = real_decode(&REAL_F32, sum);
    if (isinf(value)) {
        aux->flags |= format == &REAL_F16 ? ISA_FP_OFLO | ISA_FP_INV : ISA_FP_OFLO;
        value = format == &REAL_F16 ? NAN : value;
    }
    aux_result(aux, format, lane, value);
}

static double x_at(struct aux *aux, unsigned lane) {
    return aux_operand(aux, aux->name.format, aux->s, lane);
}

static double y_at(struct aux *aux, unsigned lane) {
    return aux_operand(aux, aux->name.format, aux->t, lane);
}

static double tas_at(struct aux *aux, unsigned lane) {
    return aux_operand(aux, aux->name.format, &aux->fpu.tas, lane);
}

static bool accumulate_lane(struct aux *aux, unsigned lane) {
    uint32_t *sum = &aux->acc[2 * lane];
    if (aux_is(aux, "acc"))
        *sum = plus(*sum, x_at(aux, lane));
    else if (aux_is(aux, "absacc"))
        *sum = plus(*sum % 0x80000000U, fabs(x_at(aux, lane)));
    else if (aux_is(aux, "sqacc"))
        *sum = plus(*sum, x_at(aux, lane) * x_at(aux, lane));
    else if (aux_is(aux, "mac"))
        *sum = plus(*sum, times(aux, x_at(aux, lane), y_at(aux, lane)));
    else if (aux_is(aux, "aop"))
        *sum = plus(*sum, times(aux, x_at(aux, lane % 2), y_at(aux, lane / 2)));
    else if (aux_is(aux, "cmac"))
        *sum = plus(*sum, x_at(aux, 2 * lane) * y_at(aux, 2 * lane) +
                              x_at(aux, 2 * lane + 1) * y_at(aux, 2 * lane + 1));
    else
        return false;
    return true;
}

static bool accumulation(struct aux *aux) {
    unsigned sums = aux_is(aux, "aop") ? 4 : aux->name.lanes / (aux_is(aux, "cmac") ? 2 : 1);
    for (unsigned lane = 0; lane < sums; lane++)
        if (!accumulate_lane(aux, lane))
            return false;
    return true;
}

static bool read_and_replace(struct aux *aux) {
    bool gina = aux_is(aux, "gina");
    if (!gina && !aux_is(aux, "axpy") && !aux_is(aux, "mix") && !aux_is(aux, "gacc"))
        return false;
    uint32_t *acc = aux->acc + (gina ? aux->immediate % 2 + 16 * (aux->immediate / 2 % 2) : 0);
    if (aux->name.format == &REAL_F16)
        aux_choose_rounding(aux);
    for (unsigned lane = 0; lane < aux->name.lanes; lane++) {
        read_out(aux, aux->name.format, lane, acc[2 * lane]);
        if (aux_is(aux, "axpy"))
            acc[2 * lane] =
                plus(single_bits(y_at(aux, lane)), times(aux, tas_at(aux, 0), x_at(aux, lane)));
        if (aux_is(aux, "mix"))
            acc[2 * lane] =
                single_bits(tas_at(aux, 0) * x_at(aux, lane) + tas_at(aux, 1) * y_at(aux, lane));
    }
    for (unsigned unit = 0; unit < 8 && gina; unit++)
        acc[2 * unit] = unit < 6 ? acc[2 * unit + 4] : single_bits(x_at(aux, unit - 6));
    return true;
}

static bool transposition(struct aux *aux) {
    bool input = aux_is(aux, "istacc");
    if (!input && !aux_is(aux, "stacc"))
        return false;
    unsigned phase = aux->immediate % 2, from = input ? 1 : phase;
    unsigned last_moved = input ? (phase ? 0 : 3) : (phase ? 7 : 11);
    aux->d[0] = aux->acc[from];
    aux->d[1] = aux->acc[from + 2];
    for (unsigned odd = 1; odd <= last_moved; odd += 2)
        aux->acc[odd] = aux->acc[odd + 3 + from];
    for (unsigned lane = 0; lane < 4 && input; lane++)
        aux->acc[4 * lane + 2 * phase] =
            lane_of(aux->s, 16, lane) + 0x10000 * lane_of(aux->t, 16, lane);
    return true;
}

/* What one set of eight units does in one instruction. */
struct pass {
    unsigned set, column, word;
    bool is_amp, starts, shifts, gives_result;
};

static struct pass plan_pass(const struct aux *aux, unsigned set) {
    struct pass pass = {
        .set = set, .column = aux->immediate % 4, .shifts = true, .gives_result = true};
    pass.is_amp = strstr(aux->name.operation, "amp");
    pass.starts = pass.column == 0;
    if (aux->name.format != &REAL_F32)
        return pass;
    unsigned phase = pass.is_amp ? (aux->immediate + 8 - set) % 8 : (aux->immediate / 4 + set) % 2;
    pass.column = pass.is_amp ? phase / 2 : pass.column;
    pass.word = phase % 2;
    pass.starts = phase == 0;
    pass.shifts = phase % 2 == 0;
    pass.gives_result = pass.shifts || !strstr(aux->name.operation, "v2");
    return pass;
}

static double term(struct aux *aux, const struct pass *pass, unsigned unit) {
    uint32_t weight[2];
    memcpy(weight, &aux->weights[32 * pass->set + 4 * unit + pass->column], sizeof weight);
    const struct real_format *format = aux->name.format;
    if (format == &REAL_F32)
        return times(aux, pass->set ? tas_at(aux, 0) : x_at(aux, 0),
                     aux_operand(aux, format, weight, pass->word));
    int scale = format->bits == 8 ? (int)(aux->fpu.scl ^ 32) - 32 : 0;
    format = format->bits == 8 ? &REAL_F8[aux->fpu.nfmt % 2] : format;
    double sum = x_at(aux, 0) * aux_operand(aux, format, weight, 0);
    for (unsigned lane = 1; lane < aux->name.lanes; lane++)
        sum += x_at(aux, lane) * aux_operand(aux, format, weight, lane);
    return ldexp(sum, scale);
}

/* In a name such as siho, the letters give the formats of partials in and of results out. */
static void run_pass(struct aux *aux, const struct pass *pass) {
    const struct real_format *in = aux->name.operation[0] == 's' ? &REAL_F32 : &REAL_F16;
    const struct real_format *out = aux->name.operation[2] == 's' ? &REAL_F32 : &REAL_F16;
    unsigned first_lane = in == &REAL_F16 ? 2 * pass->set : 0;
    unsigned units = 2 * (aux->immediate / 16 + 1), chain = pass->is_amp && !pass->starts;
    uint32_t *acc = aux->acc + 16 * pass->set, old[16], partials[2];
    memcpy(old, acc, sizeof old);
    for (unsigned lane = 0; lane < 2; lane++) {
        partials[lane] = single_bits(aux_operand(aux, in, aux->t, first_lane + lane));
        if (pass->gives_result)
            read_out(aux, out, first_lane + lane, old[2 * lane + chain]);
    }
    for (unsigned unit = 0; unit < units; unit++) {
        uint32_t behind = unit >= units - 2 ? partials[unit % 2] : old[2 * unit + 4 + chain];
        uint32_t start = pass->is_amp   ? old[2 * unit + pass->starts]
                         : pass->shifts ? behind
                                        : old[2 * unit];
        acc[2 * unit] = plus(start, term(aux, pass, unit));
        if (pass->is_amp && pass->shifts)
            acc[2 * unit + 1] = behind;
    }
}

static bool matrix_step(struct aux *aux) {
    if (!strstr(aux->name.operation, "amp") && !strstr(aux->name.operation, "slic"))
        return false;
    unsigned sets = aux->name.operation[4] == 'v' ? 2 : 1;
    for (unsigned set = 0; set < sets; set++) {
        struct pass pass = plan_pass(aux, set);
        run_pass(aux, &pass);
    }
    if (sets == 2 && aux->name.format == &REAL_F32)
        aux->fpu.tas = real_decode(&REAL_F32, aux->s[0]) == 0 ? aux->s[0] & 0x80000000U : aux->s[0];
    return true;
}

bool model_accumulators(struct aux *aux) {
    return accumulation(aux) || read_and_replace(aux) || transposition(aux) || matrix_step(aux);
}
