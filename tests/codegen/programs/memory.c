/* Stores narrower than a word, members that are not aligned, and copies of each small size. */
#include "report.h"

struct __attribute__((packed)) loose {
    uint8_t a;
    uint16_t b;
    uint32_t c;
    float d;
    half e;
    uint64_t f;
    double g;
};

struct fields {
    uint32_t a : 3, b : 9, c : 17;
    int32_t d : 3;
    uint8_t e, f;
    int16_t g;
    half h, i;
};

static _Alignas(8) uint8_t memory[96];

APART void neighbours(uint8_t *bytes, uint16_t *shorts, half *halves, uint32_t value) {
    bytes[0] = (uint8_t)value;
    bytes[1] = (uint8_t)(value >> 3);
    bytes[2] += 5;
    shorts[0] = (uint16_t)value;
    shorts[1] ^= (uint16_t)(value >> 7);
    halves[0] = (half)(value & 63);
    halves[1] = (half)(halves[0] + 1);
}

APART void packed(struct loose *to, uint32_t value) {
    *to = (struct loose){1,       (uint16_t)value,      value, (float)(value & 255),
                         (half)3, (uint64_t)value << 9, 2.5};
    absorb(to, 1);
    to->d += to->e;
    to->f += to->c + to->b;
    to->g *= 2;
}

APART void members(struct fields *to, uint32_t value) {
    to->b = value & 511;
    to->d = -2;
    to->f = (uint8_t)value;
    to->e = (uint8_t)(to->b + 1);
    to->g = (int16_t)value;
    to->i = (half)(value & 15);
    to->h = (half)-to->i;
}

#define COPIES(type, size)                                                                         \
    memcpy((type *)to, (const type *)from, size);                                                  \
    absorb(memory, sizeof memory);                                                                 \
    memset((type *)to, fill, size);                                                                \
    memmove((type *)from + 1, (const type *)from, size);                                           \
    absorb(memory, sizeof memory);                                                                 \
    memset((type *)to, 0, size)

APART void copies(void *to, void *from, int fill) {
    COPIES(uint8_t, 3);
    COPIES(uint16_t, 6);
    COPIES(uint32_t, 11);
    COPIES(uint64_t, 16);
    COPIES(uint64_t, 31);
}

int main(void) {
    for (int shift = 0; shift < 4; shift++) {
        neighbours(memory + shift, (uint16_t *)memory + 4 + shift, (half *)memory + 10 + shift,
                   draw());
        packed((struct loose *)(memory + 32 + shift), draw());
        members((struct fields *)(memory + 72), draw());
        absorb(memory, sizeof memory);
    }
    report("stores");
    copies(memory + 48, memory, (int)draw());
    report("copies");
    return 0;
}
