/* The aux pipe's instructions in real numbers, but for those that use the accumulators. */
#include "tests/isa/aux_model.h"

#include <float.h>

#include "isa/csr.h"

static uint64_t rotate(uint64_t x, int count) { return x << count | x >> (64 - count); }

static void draw(struct aux *aux) {
    for (unsigned step = 0; step < 2; step++) {
        uint64_t s0 = aux->fpu.prng[0], s1 = aux->fpu.prng[1];
        aux->noise[step] = s0 ^ s1 ^ (rotate(s0 & s1, 1) | rotate(s0 & s1, 2));
        aux->fpu.prng[0] = rotate(s0, 55) ^ s0 ^ s1 ^ (s0 ^ s1) << 14;
        aux->fpu.prng[1] = rotate(s0 ^ s1, 36);
    }
}

void aux_choose_rounding(struct aux *aux) {
    aux->stochastic = aux->fpu.ctl & ISA_FP_CTL_ESR;
    if (aux->stochastic)
        draw(aux);
}

static double invalid(struct aux *aux) {
    aux->flags |= ISA_FP_INV;
    return NAN;
}

/* For the instructions that accept f16 infinities. */
static double tolerant_operand(struct aux *aux, const uint32_t *words, unsigned lane) {
    uint32_t bits = lane_of(words, aux->name.format->bits, lane);
    return real_is_signalling(aux->name.format, bits) ? invalid(aux)
                                                      : real_decode(aux->name.format, bits);
}

double aux_operand(struct aux *aux, const struct real_format *format, const uint32_t *words,
                   unsigned lane) {
    uint32_t bits = lane_of(words, format->bits, lane);
    double value = real_decode(format, bits);
    bool signals = real_is_signalling(format, bits) || (format->bits == 16 && isinf(value));
    return signals ? invalid(aux) : value;
}

static double source(struct aux *aux, unsigned lane) {
    return aux_operand(aux, aux->name.format, aux->s, lane);
}

double aux_single(double value) {
    value = real_round(&REAL_F32, value);
    if (fabs(value) > FLT_MAX)
        return copysign(INFINITY, value);
    return fabs(value) < FLT_MIN ? copysign(0, value) : value;
}

static double round_narrow(const struct aux *aux, const struct real_format *format, unsigned lane,
                           double value) {
    if (!aux->stochastic)
        return real_round(format, value);
    uint32_t high = aux->noise[1] >> 8 * lane & 0xff;
    if (format->bits == 8)
        return real_round_with_noise(format, &REAL_F16, value,
                                     (aux->noise[0] >> 8 * lane & 0xff) + 0x100 * (high % 8));
    return real_round_with_noise(format, &REAL_F32, aux_single(value),
                                 (aux->noise[0] >> 16 * lane & 0xffff) + 0x10000 * high);
}

void aux_result(struct aux *aux, const struct real_format *format, unsigned lane, double value) {
    bool nanoo = aux->fpu.ctl & ISA_FP_CTL_NANOO, narrow = format->bits < 32;
    double rounded = narrow ? round_narrow(aux, format, lane, value) : aux_single(value);
    if (fabs(rounded) > format->largest) {
        if (isfinite(value))
            aux->flags |= narrow && nanoo ? ISA_FP_OFLO | ISA_FP_INV : ISA_FP_OFLO;
        if (narrow)
            rounded = nanoo ? NAN : copysign(format->largest, value);
    }
    set_lane(aux->d, format->bits, lane, real_encode(format, rounded));
}

static bool arithmetic(struct aux *aux) {
    bool add = aux_is(aux, "add"), sub = aux_is(aux, "sub"), absadd = aux_is(aux, "absadd");
    bool divide = aux_is(aux, "div");
    if (!add && !sub && !absadd && !divide && !aux_is(aux, "mul"))
        return false;
    if (aux->name.format == &REAL_F16)
        aux_choose_rounding(aux);
    for (unsigned lane = 0; lane < aux->name.lanes; lane++) {
        double x = source(aux, lane), y = aux_operand(aux, aux->name.format, aux->t, lane);
        double z = add ? x + y : sub ? x - y : absadd ? fabs(x) + fabs(y) : divide ? x / y : x * y;
        if (isnan(z) && !isunordered(x, y))
            invalid(aux);
        if (isinf(z) && isfinite(x) && isfinite(y))
            aux->flags |= ISA_FP_DIV0;
        aux_result(aux, aux->name.format, lane, z);
    }
    return true;
}

static bool function(struct aux *aux) {
    if (!real_is_function(aux->name.operation))
        return false;
    for (unsigned lane = 0; lane < aux->name.lanes; lane++) {
        double x = source(aux, lane), y = real_function(aux->name.operation, x);
        if (isnan(y) && !isnan(x))
            invalid(aux);
        if (isinf(y) && x == 0)
            aux->flags |= ISA_FP_DIV0;
        aux_result(aux, aux->name.format, lane, y);
    }
    return true;
}

static bool comparison(struct aux *aux) {
    if (strncmp(aux->name.operation, "cmp", 3) != 0)
        return false;
    unsigned bits = aux->name.format->bits;
    for (unsigned lane = 0; lane < aux->name.lanes; lane++) {
        double x = tolerant_operand(aux, aux->s, lane), y = tolerant_operand(aux, aux->t, lane);
        if (isunordered(x, y))
            invalid(aux);
        if ((aux_is(aux, "cmpeq") && x == y) || (aux_is(aux, "cmpne") && x != y) ||
            (aux_is(aux, "cmplt") && x < y) || (aux_is(aux, "cmple") && x <= y) ||
            (aux_is(aux, "cmpgt") && x > y) || (aux_is(aux, "cmpge") && x >= y))
            set_lane(aux->d, bits, lane, UINT32_MAX >> (32 - bits));
    }
    return true;
}

static double larger(double x, double y) {
    return x == y && signbit(x) ? y : x == y ? x : fmax(x, y);
}

static double selected(struct aux *aux, unsigned lane) {
    bool across = aux_is(aux, "maxc");
    double x = tolerant_operand(aux, aux->s, across ? 2 * lane : lane);
    if (aux_is(aux, "clamp")) {
        double low = tolerant_operand(aux, aux->t, 0), high = tolerant_operand(aux, aux->t, 1);
        return isnan(x) || isunordered(low, high) ? NAN : x > high ? high : larger(x, low);
    }
    double y = tolerant_operand(aux, across ? aux->s : aux->t, across ? 2 * lane + 1 : lane);
    if (aux->flags)
        return NAN;
    if (aux_is(aux, "absmax"))
        return larger(fabs(x), fabs(y));
    return aux_is(aux, "min") ? -larger(-x, -y) : larger(x, y);
}

static bool selection(struct aux *aux) {
    if (!aux_is(aux, "min") && !aux_is(aux, "clamp") && !strstr(aux->name.operation, "max"))
        return false;
    uint32_t flags = 0;
    for (unsigned lane = 0; lane < aux->name.lanes / (aux_is(aux, "maxc") ? 2 : 1); lane++) {
        aux->flags = 0;
        set_lane(aux->d, aux->name.format->bits, lane,
                 real_encode(aux->name.format, selected(aux, lane)));
        flags |= aux->flags;
    }
    aux->flags = flags;
    return true;
}

static uint32_t class_of(const struct real_format *format, uint32_t bits) {
    double x = real_decode(format, bits);
    if (isnan(x))
        return real_is_signalling(format, bits) ? 1 : 2;
    uint32_t negative_code = isinf(x) ? 3 : x == 0 ? 5 : fabs(x) < ldexp(2, -format->bias) ? 7 : 9;
    return negative_code + !signbit(x);
}

static uint32_t to_integer(struct aux *aux, double lowest) {
    double rounded = rint(source(aux, 0));
    if (!(rounded >= lowest && rounded < lowest + 0x1p32)) {
        invalid(aux);
        rounded = lowest;
    }
    return (uint32_t)(int64_t)rounded;
}

static bool integer_conversion(struct aux *aux) {
    static double (*const modes[8])(double) = {rint, ceil, floor, trunc, round, rint, rint, rint};
    if (aux_is(aux, "int"))
        aux_result(aux, &REAL_F32, 0, modes[aux->immediate % 8](source(aux, 0)));
    else if (aux_is(aux, "toi32") || aux_is(aux, "toui32"))
        aux->d[0] = to_integer(aux, aux_is(aux, "toi32") ? -0x1p31 : 0);
    else if (aux_is(aux, "fromi32"))
        aux_result(aux, &REAL_F32, 0, (int32_t)aux->s[0]);
    else if (aux_is(aux, "fromui32"))
        aux_result(aux, &REAL_F32, 0, aux->s[0]);
    else
        return false;
    return true;
}

static bool format_conversion(struct aux *aux) {
    if (strncmp(aux->name.operation, "tof", 3) != 0)
        return false;
    const struct real_format *from = aux->name.format;
    const struct real_format *to = mnemonic_parts(aux->name.operation + 2, aux->fpu.nfmt).format;
    int scale = aux->fpu.scl < 32 ? (int)aux->fpu.scl : (int)aux->fpu.scl - 64;
    if (to->bits < from->bits)
        aux_choose_rounding(aux);
    for (unsigned lane = 0; lane < aux->name.lanes; lane++) {
        double x = to == &REAL_F32 ? tolerant_operand(aux, aux->s, lane) : source(aux, lane);
        if (isinf(x) && to != &REAL_F32)
            x = invalid(aux);
        aux_result(aux, to, lane, from->bits == 8 || to->bits == 8 ? ldexp(x, scale) : x);
    }
    if (aux->name.lanes * to->bits == 16)
        aux->d[0] *= 0x10001;
    return true;
}

static double gaussian(uint64_t noise) {
    double sum = 0;
    for (unsigned field = 0; field < 12; field++, noise /= 32)
        sum += (double)(noise % 32) - 15.5;
    return sum / 32;
}

static bool other_lanewise(struct aux *aux) {
    const struct real_format *format = aux->name.format;
    if (aux_is(aux, "grand") || aux_is(aux, "rmask"))
        draw(aux);
    for (unsigned lane = 0; lane < aux->name.lanes / (aux_is(aux, "sum") ? 2 : 1); lane++) {
        uint32_t bits = lane_of(aux->s, format->bits, lane);
        if (aux_is(aux, "class")) {
            set_lane(aux->d, 8, lane, class_of(format, bits));
        } else if (aux_is(aux, "sum")) {
            aux_result(aux, &REAL_F32, lane, source(aux, 2 * lane) + source(aux, 2 * lane + 1));
        } else if (aux_is(aux, "sufromui")) {
            double range = ldexp(1, (int)format->bits);
            aux_result(aux, format, lane, (2.0 * bits + 1 - range) / (2 * range));
        } else if (aux_is(aux, "grand")) {
            aux_result(aux, format, lane, gaussian(aux->noise[lane]));
        } else if (aux_is(aux, "rmask")) {
            uint16_t noise = (uint16_t)(aux->noise[0] >> lane * format->bits);
            if (aux->t[0] & 0x10000 || noise < (uint16_t)aux->t[0])
                set_lane(aux->d, format->bits, lane, bits);
        } else {
            return false;
        }
    }
    return true;
}

static bool csr_access(struct aux *aux) {
    struct isa_fpu *fpu = &aux->fpu;
    uint32_t prng[4], value = aux->s[0], csr = aux->immediate;
    memcpy(prng, fpu->prng, sizeof prng);
    const uint32_t reads[] = {fpu->sts, 0, fpu->ctl, prng[0],   prng[1], prng[2],
                              prng[3],  0, fpu->tas, fpu->nfmt, fpu->scl};
    aux->d[0] = reads[csr];
    if (aux_is(aux, "uget"))
        return true;
    uint64_t both = (uint64_t)value << 32 | ~value, turned = rotate(both, 13);
    const uint32_t seeded[4] = {value, ~value, (uint32_t)(turned >> 32), (uint32_t)turned};
    if (csr == CSR_FP_CLR && value & 8)
        memset(aux->acc, 0, sizeof aux->acc);
    switch (csr) {
    case CSR_FP_STS: break;
    case CSR_FP_CLR: fpu->sts &= ~value; break;
    case CSR_FP_CTL: fpu->ctl = value & 0x180007; break;
    case CSR_PRNG_SEED: memcpy(prng, seeded, sizeof prng); break;
    case CSR_TAS: fpu->tas = value; break;
    case CSR_FP_NFMT: fpu->nfmt = (fpu->nfmt & 1) | (value & 2); break;
    case CSR_FP_SCL: fpu->scl = value % 64; break;
    default: prng[csr - CSR_PRNG_0_0] = value; break;
    }
    memcpy(fpu->prng, prng, sizeof prng);
    return true;
}

static bool untyped(struct aux *aux) {
    uint64_t x, y, result;
    memcpy(&x, aux->s, sizeof x);
    memcpy(&y, aux->t, sizeof y);
    if (aux_is(aux, "uget") || aux_is(aux, "uput"))
        return csr_access(aux);
    if (aux_is(aux, "urand32") || aux_is(aux, "urand64")) {
        draw(aux);
        result = aux->noise[0];
    } else if (aux_is(aux, "and") || aux_is(aux, "and64")) {
        result = x & y;
    } else if (aux_is(aux, "andc") || aux_is(aux, "andc64")) {
        result = x ^ (x & y);
    } else if (aux_is(aux, "or") || aux_is(aux, "or64") || aux_is(aux, "setzi")) {
        result = x | y;
    } else if (aux_is(aux, "not") || aux_is(aux, "not64")) {
        result = UINT64_MAX - x;
    } else if (!model_permute(aux->name.operation, x, y, &result)) {
        return false;
    }
    memcpy(aux->d, &result, sizeof result);
    return true;
}

static void read_source(const struct written *insn, char letter, const uint32_t *a,
                        uint32_t *words) {
    const struct isa_operand *operand = written_operand(insn, letter);
    if (!operand)
        return;
    memcpy(words, a + insn->operands[(int)letter], 4 * isa_operand_registers(operand));
    if (strcmp(operand->suffix, ":BL") == 0 || strcmp(operand->suffix, ":BU") == 0)
        words[0] = lane_of(words, 16, operand->suffix[2] == 'U') * 0x10001;
    if (operand->suffix[0] == ':')
        words[1] = words[0];
}

static bool execute(struct aux *aux) {
    if (!aux->name.format)
        return untyped(aux);
    return arithmetic(aux) || function(aux) || comparison(aux) || selection(aux) ||
           integer_conversion(aux) || format_conversion(aux) || other_lanewise(aux) ||
           model_accumulators(aux);
}

bool model_aux(const struct written *insn, const uint64_t *weights, struct rig_context *context,
               bool *trapped) {
    struct aux aux = {.name = mnemonic_parts(insn->form->mnemonic, context->fpu.nfmt),
                      .immediate = (uint32_t)insn->operands['i'],
                      .t = {(uint32_t)insn->operands['i']},
                      .fpu = context->fpu,
                      .weights = weights};
    read_source(insn, 's', context->a, aux.s);
    read_source(insn, 't', context->a, aux.t);
    for (unsigned index = 0; index < 32; index++)
        aux.acc[index] = (index % 2 ? aux.fpu.odd : aux.fpu.even)[index / 2];
    if (!execute(&aux))
        return false;

    *trapped = aux.flags & context->fpu.ctl;
    if (!*trapped) {
        for (unsigned index = 0; index < 32; index++)
            (index % 2 ? aux.fpu.odd : aux.fpu.even)[index / 2] = aux.acc[index];
        context->fpu = aux.fpu;
        const struct isa_operand *d = written_operand(insn, 'd');
        if (d && insn->operands['d'] < ISA_A_WRITABLE)
            memcpy(context->a + insn->operands['d'], aux.d, 4 * isa_operand_registers(d));
    }
    memcpy(context->fpu.prng, aux.fpu.prng, sizeof aux.fpu.prng);
    context->fpu.sts |= aux.flags;
    return true;
}
