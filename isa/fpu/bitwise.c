/* Logic and permutes on the $a registers. */
#include "isa/fpu/handler.h"

HANDLER(setzi) { return immediate; }
HANDLER(and) { return s & t; }
HANDLER(and64) { return s & t; }
HANDLER(andc) { return s & ~t; }
HANDLER(andc64) { return s & ~t; }
HANDLER(or) { return s | t; }
HANDLER(or64) { return s | t; }
HANDLER(not ) { return (uint32_t)~s; }
HANDLER(not64) { return ~s; }

HANDLER(sort4x32lo) { return word_pair(word_lane(s, 0), word_lane(t, 0)); }
HANDLER(sort4x32hi) { return word_pair(word_lane(s, 1), word_lane(t, 1)); }
HANDLER(roll32) { return word_pair(word_lane(s, 1), word_lane(t, 0)); }

/* The bytes of the two sources, lowest first. */
enum source_byte { S0, S1, S2, S3, T0, T1, T2, T3 };

SPECIALISED uint32_t gather(uint64_t s, uint64_t t, enum source_byte first, enum source_byte second,
                            enum source_byte third, enum source_byte fourth) {
    uint64_t bytes = word_pair(word_lane(s, 0), word_lane(t, 0));
    return byte_lane(bytes, first) | (uint32_t)byte_lane(bytes, second) << 8 |
           (uint32_t)byte_lane(bytes, third) << 16 | (uint32_t)byte_lane(bytes, fourth) << 24;
}

HANDLER(sort4x16lo) { return gather(s, t, S0, S1, T0, T1); }
HANDLER(sort4x16hi) { return gather(s, t, S2, S3, T2, T3); }
HANDLER(roll16) { return gather(s, t, S2, S3, T0, T1); }
HANDLER(roll8r) { return gather(s, t, S1, S2, S3, T0); }
HANDLER(roll8l) { return gather(s, t, S3, T0, T1, T2); }
HANDLER(sort8x8lo) { return gather(s, t, S0, S2, T0, T2); }
HANDLER(sort8x8hi) { return gather(s, t, S1, S3, T1, T3); }
HANDLER(shuf8x8lo) { return gather(s, t, S0, T0, S1, T1); }
HANDLER(shuf8x8hi) { return gather(s, t, S2, T2, S3, T3); }
HANDLER(sort8) { return gather(s, t, S0, S2, S1, S3); }
HANDLER(swap8) { return gather(s, t, S1, S0, S3, S2); }
