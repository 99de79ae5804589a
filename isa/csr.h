/* Names and numbers of the control and status registers. */
#pragma once

#include "isa/isa.h"

/* Reached by get and put, by uget and uput, and by the putcs loads. */
enum isa_csr_space { ISA_CSR_LOWER, ISA_CSR_UPPER, ISA_CSR_WEIGHTS };

enum {
#define ISA_CSR(name, operand, contexts, space, arch) CSR_##name = (operand),
#include "isa/csrs.def"
#undef ISA_CSR
};

struct isa_csr {
    const char *name;
    uint8_t operand;
    uint8_t contexts; /* enum isa_context */
    uint8_t space;    /* enum isa_csr_space */
    uint8_t arch;     /* enum isa_arch */
};

/* Ends with a null name. */
extern const struct isa_csr isa_csrs[];

const struct isa_csr *isa_csr_find(enum isa_context context, enum isa_csr_space space,
                                   uint32_t operand);

static inline bool isa_csr_exists(enum isa_context context, enum isa_csr_space space,
                                  uint32_t operand, uint64_t arch) {
    const struct isa_csr *csr = isa_csr_find(context, space, operand);
    return csr && csr->arch <= arch;
}
