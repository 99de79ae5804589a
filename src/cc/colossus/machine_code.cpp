#include "src/cc/colossus/machine_code.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/MC/MCAsmInfoELF.h"
#include "llvm/MC/MCDwarf.h"
#include "llvm/MC/MCExpr.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Support/Format.h"

#define GET_REGINFO_MC_DESC
#include "register-info.inc"
#define GET_INSTRINFO_MC_DESC
#include "instr-info.inc"
#define GET_SUBTARGETINFO_MC_DESC
#include "subtarget.inc"

namespace llvm {

#include "asm-writer.inc"

void ColossusInstPrinter::printInst(const MCInst *instruction, uint64_t address, StringRef,
                                    const MCSubtargetInfo &, raw_ostream &out) {
    printInstruction(instruction, address, out);
}

void ColossusInstPrinter::printRegName(raw_ostream &out, MCRegister reg) const {
    out << getRegisterName(reg);
}

void ColossusInstPrinter::printOperand(const MCInst *instruction, unsigned index,
                                       raw_ostream &out) {
    const MCOperand &operand = instruction->getOperand(index);
    if (operand.isReg())
        out << getRegisterName(operand.getReg());
    else if (operand.isImm())
        out << operand.getImm();
    else
        operand.getExpr()->print(out, &MAI);
}

void ColossusInstPrinter::printUnsigned(const MCInst *instruction, unsigned index,
                                        raw_ostream &out) {
    out << format_hex(static_cast<uint32_t>(instruction->getOperand(index).getImm()), 10);
}

} // namespace llvm

namespace colossus {
namespace {

class AssemblySyntax : public MCAsmInfoELF {
  public:
    AssemblySyntax() {
        CommentString = "#";
        UseIntegratedAssembler = false;
        SupportsDebugInformation = true;
        UsesCFIForDebug = true;
        DwarfRegNumForCFI = true;
        UsesELFSectionDirectiveForBSS = true;
        MinInstAlignment = 4;
    }
};

} // namespace

void register_machine_code(Target &target) {
    TargetRegistry::RegisterMCAsmInfo(
        target, [](const MCRegisterInfo &registers, const Triple &, const MCTargetOptions &) {
            MCAsmInfo *syntax = new AssemblySyntax;
            syntax->addInitialFrameState(MCCFIInstruction::cfiDefCfa(
                nullptr, registers.getDwarfRegNum(stack_pointer, false), 0));
            return syntax;
        });
    TargetRegistry::RegisterMCInstrInfo(target, [] {
        auto *instructions = new MCInstrInfo;
        InitColossusMCInstrInfo(instructions);
        return instructions;
    });
    TargetRegistry::RegisterMCRegInfo(target, [](const Triple &) {
        auto *registers = new MCRegisterInfo;
        InitColossusMCRegisterInfo(registers, link_register);
        return registers;
    });
    TargetRegistry::RegisterMCSubtargetInfo(
        target, [](const Triple &name, StringRef cpu, StringRef) {
            return createColossusMCSubtargetInfoImpl(name, cpu, cpu, "");
        });
    TargetRegistry::RegisterMCInstPrinter(
        target,
        [](const Triple &, unsigned, const MCAsmInfo &syntax, const MCInstrInfo &instructions,
           const MCRegisterInfo &registers) -> MCInstPrinter * {
            return new ColossusInstPrinter(syntax, instructions, registers);
        });
}

unsigned register_named(StringRef name) {
    name.consume_front("$");
    for (unsigned reg = 1; reg < Colossus::NUM_TARGET_REGS; reg++)
        if (name == ColossusInstPrinter::getRegisterName(reg) + 1)
            return reg;
    return StringSwitch<unsigned>(name)
        .Case("bp", base_pointer)
        .Case("fp", frame_pointer)
        .Case("lr", link_register)
        .Case("sp", stack_pointer)
        .Case("mworker_base", worker_base)
        .Case("mvertex_base", vertex_base)
        .Case("mzero", main_zero)
        .Case("azero", aux_zero)
        .Case("azeros", Colossus::A14_15)
        .Default(0);
}

} // namespace colossus
