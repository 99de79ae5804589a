#include "isa/csr.h"

const struct isa_csr isa_csrs[] = {
#define ISA_CSR(name, operand, contexts, space, arch) {#name, operand, contexts, space, arch},
#include "isa/csrs.def"
#undef ISA_CSR
    {0}};

const struct isa_csr *isa_csr_find(enum isa_context context, enum isa_csr_space space,
                                   uint32_t operand) {
    for (const struct isa_csr *csr = isa_csrs; csr->name; csr++)
        if (csr->operand == operand && csr->space == space && csr->contexts & context)
            return csr;
    return NULL;
}
