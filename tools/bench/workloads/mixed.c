/* Ordinary C, for a tile and for QEMU: a linked list, a matrix of shorts, a state machine over text
 * and a CRC, ROUNDS times over. It prints a checksum. */
#include <stdint.h>
#include <stdio.h>

#ifndef ROUNDS
#define ROUNDS 1
#endif

enum { NODES = 64, SIDE = 12, TEXT_BYTES = 512 };

struct node {
    struct node *next;
    int16_t key, value;
};

enum state { START, SIGN, INTEGER, FRACTION, EXPONENT, POWER, WORD, INVALID, STATES };

static struct node nodes[NODES];
static int16_t left[SIDE][SIDE], right[SIDE][SIDE];
static char text[TEXT_BYTES];

static uint32_t next_random(uint32_t *seed) {
    *seed = *seed * 1664525 + 1013904223;
    return *seed >> 16;
}

static uint16_t add_to_crc(uint16_t crc, uint32_t value) {
    for (int bit = 0; bit < 16; bit++, value >>= 1)
        crc = (crc ^ value) & 1 ? (crc >> 1) ^ 0xa001 : crc >> 1;
    return crc;
}

typedef int node_order(const struct node *, const struct node *);

static int by_key(const struct node *a, const struct node *b) { return a->key - b->key; }
static int by_value(const struct node *a, const struct node *b) { return a->value - b->value; }

__attribute__((noinline)) static struct node *sort(struct node *list, int count,
                                                   node_order *order) {
    if (count == 1) {
        list->next = NULL;
        return list;
    }
    struct node *rest = list;
    for (int index = 0; index < count / 2; index++)
        rest = rest->next;
    struct node *a = sort(list, count / 2, order), *b = sort(rest, count - count / 2, order);
    struct node **link = &list;
    while (a && b) {
        struct node **lesser = order(a, b) <= 0 ? &a : &b;
        *link = *lesser;
        link = &(*lesser)->next;
        *lesser = *link;
    }
    *link = a ? a : b;
    return list;
}

static uint16_t use_list(struct node **list, uint16_t crc) {
    *list = sort(sort(*list, NODES, by_value), NODES, by_key);
    for (int wanted = 0; wanted < 16; wanted++) {
        struct node *node = *list;
        while (node->next && (node->key & 63) != (wanted * 5 + crc) % 64)
            node = node->next;
        node->value = (int16_t)(node->value + wanted);
        crc = add_to_crc(crc, (uint16_t)node->value);
    }
    return crc;
}

static uint16_t use_matrices(uint16_t crc) {
    for (int row = 0; row < SIDE; row++) {
        int32_t total = 0;
        for (int column = 0; column < SIDE; column++) {
            int32_t sum = 0;
            for (int index = 0; index < SIDE; index++)
                sum += left[row][index] * right[index][column];
            total += sum >> 3;
        }
        for (int column = 0; column < SIDE; column++)
            left[row][column] = (int16_t)((left[row][column] + total) & 255);
        crc = add_to_crc(crc, (uint32_t)total);
    }
    return crc;
}

static enum state follow(enum state state, char letter) {
    int is_digit = letter >= '0' && letter <= '9';
    switch (state) {
    case START: return is_digit ? INTEGER : letter == '-' ? SIGN : WORD;
    case SIGN: return is_digit ? INTEGER : INVALID;
    case INTEGER: return is_digit ? INTEGER : letter == '.' ? FRACTION : INVALID;
    case FRACTION: return is_digit ? FRACTION : letter == 'e' ? EXPONENT : INVALID;
    case EXPONENT: return is_digit || letter == '-' ? POWER : INVALID;
    case POWER: return is_digit ? POWER : INVALID;
    case WORD: return letter == '.' ? INVALID : WORD;
    default: return INVALID;
    }
}

static uint16_t use_text(uint32_t *seed, uint16_t crc) {
    static const char letters[] = "0123456789.e-,,x";
    for (int change = 0; change < 32; change++) {
        uint32_t place = next_random(seed) % TEXT_BYTES;
        text[place] = letters[next_random(seed) % 16];
    }
    uint32_t counts[STATES] = {0};
    enum state state = START;
    for (int index = 0; index < TEXT_BYTES; index++) {
        counts[state] += text[index] == ',';
        state = text[index] == ',' ? START : follow(state, text[index]);
    }
    for (int index = 0; index < STATES; index++)
        crc = add_to_crc(crc, counts[index]);
    return crc;
}

int main(void) {
    uint32_t seed = 1;
    for (int index = 0; index < NODES; index++) {
        nodes[index].next = index + 1 < NODES ? &nodes[index + 1] : NULL;
        nodes[index].key = (int16_t)(next_random(&seed) % 1000);
        nodes[index].value = (int16_t)(next_random(&seed) % 1000);
    }
    for (int index = 0; index < SIDE * SIDE; index++)
        right[index / SIDE][index % SIDE] = (int16_t)(next_random(&seed) % 100);
    struct node *list = nodes;
    uint16_t crc = 1;
    for (int round = 0; round < ROUNDS; round++)
        crc = use_text(&seed, use_matrices(use_list(&list, crc)));
    printf("%u\n", crc);
    return 0;
}
