/* The target as LLVM's machine-code layer knows it. It only prints: our assembler encodes. */
#pragma once

#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/TargetRegistry.h"

#include "src/cc/colossus/names.h"

namespace llvm {

class ColossusInstPrinter : public MCInstPrinter {
  public:
    using MCInstPrinter::MCInstPrinter;

    void printInst(const MCInst *instruction, uint64_t address, StringRef annotation,
                   const MCSubtargetInfo &, raw_ostream &out) override;
    void printRegName(raw_ostream &out, MCRegister reg) const override;

    /* TableGen writes these three. */
    std::pair<const char *, uint64_t> getMnemonic(const MCInst *instruction) override;
    void printInstruction(const MCInst *instruction, uint64_t address, raw_ostream &out);
    static const char *getRegisterName(MCRegister reg);

  private:
    void printOperand(const MCInst *instruction, unsigned index, raw_ostream &out);
    void printUnsigned(const MCInst *instruction, unsigned index, raw_ostream &out);
};

} // namespace llvm

namespace colossus {

void register_machine_code(Target &target);
void register_asm_printer(Target &target);

/* By its name or alias, such as $a0:1 or $sp; 0 if there is none. */
unsigned register_named(StringRef name);

} // namespace colossus
