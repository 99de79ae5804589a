#include "src/toolchain/vertex/reference.h"

#include <string.h>

#include "sim/memory.h"

enum {
    SHORT_ADDRESS_BITS = 20, /* of a SHORT_SPAN, and of the base of a DELTAN */
    LIST_ADDRESS_BITS = 24,  /* of both addresses of a DELTANELEMENTS */
    ELEMENTS_ROW_BITS = 21,
    DELTAN_ROW_BITS = 18,
    SCALED_BITS = 16
};

const struct layout_traits *layout_traits(enum vector_layout layout) {
    static const struct layout_traits traits[LAYOUT_COUNT] = {
        [LAYOUT_ONE_PTR] = {"ONE_PTR", 4, 4, 1},
        [LAYOUT_SPAN] = {"SPAN", 8, 4, 1},
        [LAYOUT_SHORT_SPAN] = {"SHORT_SPAN", 4, 4, 1},
        [LAYOUT_SCALED_PTR32] = {"SCALED_PTR32", 2, 2, 4},
        [LAYOUT_SCALED_PTR64] = {"SCALED_PTR64", 2, 2, 8},
        [LAYOUT_SCALED_PTR128] = {"SCALED_PTR128", 2, 2, 16},
        [LAYOUT_DELTANELEMENTS] = {"DELTANELEMENTS", 8, 4, 4},
        [LAYOUT_DELTAN] = {"DELTAN", 6, 4, 4},
        [LAYOUT_DELTANELEMENTS_ROW] = {"DELTANELEMENTS", 4, 4, 1},
        [LAYOUT_DELTAN_ROW] = {"DELTAN", 4, 4, 1}};
    return &traits[layout];
}

/* Where a form keeps the address: (address - origin) >> shift, in `bits` bits at byte `at`. */
struct address_part {
    uint32_t origin;
    unsigned at, bits, shift;
};

/* Any base at or below the rows will do, and this one is known before they are placed. */
static uint32_t list_base(struct reference_form form) {
    return (uint32_t)SIM_MEMORY_BASE >> form.alignment_bits << form.alignment_bits;
}

static struct address_part address_part(struct reference_form form) {
    switch (form.layout) {
    case LAYOUT_SHORT_SPAN: return (struct address_part){.bits = SHORT_ADDRESS_BITS};
    case LAYOUT_SCALED_PTR32:
        return (struct address_part){.origin = SIM_MEMORY_BASE, .bits = SCALED_BITS, .shift = 2};
    case LAYOUT_SCALED_PTR64: return (struct address_part){.bits = SCALED_BITS, .shift = 3};
    case LAYOUT_SCALED_PTR128: return (struct address_part){.bits = SCALED_BITS, .shift = 4};
    case LAYOUT_DELTANELEMENTS: return (struct address_part){.at = 4, .bits = LIST_ADDRESS_BITS};
    case LAYOUT_DELTAN:
        return (struct address_part){
            .origin = SIM_MEMORY_BASE, .at = 4, .bits = SCALED_BITS, .shift = 2};
    case LAYOUT_DELTANELEMENTS_ROW:
        return (struct address_part){.origin = list_base(form),
                                     .bits = ELEMENTS_ROW_BITS - form.alignment_bits,
                                     .shift = form.alignment_bits};
    case LAYOUT_DELTAN_ROW:
        return (struct address_part){.origin = list_base(form), .bits = DELTAN_ROW_BITS};
    default: return (struct address_part){.bits = 32};
    }
}

uint32_t reference_most_elements(struct reference_form form) {
    switch (form.layout) {
    case LAYOUT_DELTANELEMENTS: return UINT16_MAX;
    case LAYOUT_DELTAN: return UINT32_MAX >> SHORT_ADDRESS_BITS;
    case LAYOUT_SHORT_SPAN:
    case LAYOUT_DELTANELEMENTS_ROW:
    case LAYOUT_DELTAN_ROW: return UINT32_MAX >> address_part(form).bits;
    default: return UINT32_MAX;
    }
}

uint32_t reference_origin(struct reference_form form) { return address_part(form).origin; }

uint64_t reference_reach(struct reference_form form) {
    struct address_part part = address_part(form);
    return part.origin + (UINT64_C(1) << (part.bits + part.shift));
}

void reference_start(struct reference_form form, uint32_t count, void *bytes) {
    uint32_t words[2] = {0};
    switch (form.layout) {
    case LAYOUT_SPAN: words[1] = count; break;
    case LAYOUT_DELTANELEMENTS:
        words[0] = list_base(form) | count >> 8 << LIST_ADDRESS_BITS;
        words[1] = count << LIST_ADDRESS_BITS;
        break;
    case LAYOUT_DELTAN: words[0] = list_base(form) | count << SHORT_ADDRESS_BITS; break;
    case LAYOUT_SHORT_SPAN:
    case LAYOUT_DELTANELEMENTS_ROW:
    case LAYOUT_DELTAN_ROW: words[0] = count << address_part(form).bits; break;
    default: break;
    }
    memcpy(bytes, words, layout_traits(form.layout)->bytes);
}

void reference_advance(struct reference_form form, uint32_t distance, void *bytes) {
    struct address_part part = address_part(form);
    size_t size = layout_traits(form.layout)->bytes - part.at == 2 ? 2 : 4;
    uint32_t value = 0;
    memcpy(&value, (char *)bytes + part.at, size);
    value += distance >> part.shift;
    memcpy((char *)bytes + part.at, &value, size);
}
