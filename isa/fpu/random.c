/* Instructions that draw from the worker's random number generator. */
#include "isa/fpu/handler.h"
#include "isa/fpu/prng.h"

HANDLER(urand32) { return word_lane(prng_advance(fpu).first, 0); }
HANDLER(urand64) { return prng_advance(fpu).first; }

/* Twelve uniform 5-bit fields add up to nearly a normal distribution. */
static float gaussian(uint64_t bits) {
    int sum = 0;
    for (unsigned field = 0; field < 12; field++)
        sum += (int)(bits >> 5 * field & 31);
    return (float)(sum - 186) / 32;
}

HANDLER(f32v2grand) {
    struct prng_draw draw = prng_advance(fpu);
    return word_pair(f32_to_bits(gaussian(draw.first)), f32_to_bits(gaussian(draw.second)));
}

HANDLER(f16v2grand) {
    struct prng_draw draw = prng_advance(fpu);
    return f16_from_float(gaussian(draw.first)) | (uint32_t)f16_from_float(gaussian(draw.second))
                                                      << 16;
}

/* Keeps each lane with a probability in 65,536ths; bit 16 of it means always. */
static uint64_t random_mask(struct isa_fpu *fpu, uint64_t probability, unsigned lane_bits) {
    uint64_t noise = prng_advance(fpu).first, mask = 0;
    for (unsigned low = 0; low < 64; low += lane_bits)
        if ((noise >> low & 0xffff) < (probability & 0x1ffff))
            mask |= ((UINT64_C(1) << lane_bits) - 1) << low;
    return mask;
}

HANDLER(f16v4rmask) { return s & random_mask(fpu, t, 16); }
HANDLER(f32v2rmask) { return s & random_mask(fpu, t, 32); }
