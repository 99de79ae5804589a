#include "sim/fast/quick.h"

#ifdef __x86_64__
#include "sim/fast/x86/quick.h"
#endif

quick_handler *quick_handler_of(const struct isa_insn *insn, enum sim_host_isa host_isa) {
#ifdef __x86_64__
    if (host_isa != SIM_HOST_PORTABLE) {
        quick_handler *quick = quick_amp_handler(insn, host_isa);
        return quick ? quick : avx2_quick_handlers[insn->form->op];
    }
#endif
    (void)host_isa;
    return portable_quick_handlers[insn->form->op];
}
