/* Prints functions as text for our assembler. */
#include "llvm/CodeGen/AsmPrinter.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/Target/TargetMachine.h"

#include "src/cc/colossus/machine_code.h"
#include "src/cc/colossus/subtarget.h"

namespace colossus {
namespace {

class Printer : public AsmPrinter {
  public:
    Printer(TargetMachine &machine, std::unique_ptr<MCStreamer> streamer)
        : AsmPrinter(machine, std::move(streamer)),
          syntax(*MAI, *machine.getMCInstrInfo(), *machine.getMCRegisterInfo()) {}

    /* The assembler then picks the length of each rpt that aligns its body. */
    void emitStartOfAsmFile(Module &) override { line(".allow_optimizations"); }
    void emitFunctionEntryLabel() override;
    void emitInstruction(const MachineInstr *instruction) override;
    bool PrintAsmOperand(const MachineInstr *assembly, unsigned index, const char *modifier,
                         raw_ostream &out) override;
    bool PrintAsmMemoryOperand(const MachineInstr *assembly, unsigned index, const char *modifier,
                               raw_ostream &out) override {
        return PrintAsmOperand(assembly, index, modifier, out);
    }

  private:
    void line(const Twine &text) { OutStreamer->emitRawText("\t" + text); }
    MCOperand lower(const MachineOperand &operand);
    std::string text_of(const MachineInstr &instruction);
    void emit_stack_check(const MachineInstr &check);

    ColossusInstPrinter syntax;
};

const char *name_of(const MachineOperand &operand) {
    return ColossusInstPrinter::getRegisterName(operand.getReg());
}

void Printer::emitFunctionEntryLabel() {
    line(subtarget_of(*MF).context == Context::supervisor ? ".supervisor" : ".worker");
    AsmPrinter::emitFunctionEntryLabel();
}

MCOperand Printer::lower(const MachineOperand &operand) {
    MCSymbol *symbol;
    switch (operand.getType()) {
    case MachineOperand::MO_Register: return MCOperand::createReg(operand.getReg());
    case MachineOperand::MO_Immediate: return MCOperand::createImm(operand.getImm());
    case MachineOperand::MO_MachineBasicBlock: symbol = operand.getMBB()->getSymbol(); break;
    case MachineOperand::MO_GlobalAddress: symbol = getSymbol(operand.getGlobal()); break;
    case MachineOperand::MO_BlockAddress:
        symbol = GetBlockAddressSymbol(operand.getBlockAddress());
        break;
    case MachineOperand::MO_JumpTableIndex: symbol = GetJTISymbol(operand.getIndex()); break;
    case MachineOperand::MO_ConstantPoolIndex: symbol = GetCPISymbol(operand.getIndex()); break;
    default: symbol = GetExternalSymbolSymbol(operand.getSymbolName()); break;
    }
    const MCExpr *address = MCSymbolRefExpr::create(symbol, OutContext);
    if (!operand.isMBB() && !operand.isJTI() && operand.getOffset())
        address = MCBinaryExpr::createAdd(
            address, MCConstantExpr::create(operand.getOffset(), OutContext), OutContext);
    return MCOperand::createExpr(address);
}

std::string Printer::text_of(const MachineInstr &instruction) {
    if (instruction.getOpcode() == Colossus::SETZI_mu &&
        instruction.getOperand(0).getReg() == Colossus::M14)
        return "nop";
    if (instruction.getOpcode() == Colossus::SETZI_au &&
        instruction.getOperand(0).getReg() == Colossus::A13)
        return "fnop";
    MCInst lowered;
    lowered.setOpcode(instruction.getOpcode());
    for (unsigned index = 0; index < instruction.getDesc().getNumOperands(); index++)
        lowered.addOperand(lower(instruction.getOperand(index)));
    std::string text;
    raw_string_ostream out(text);
    syntax.printInstruction(&lowered, 0, out);
    return StringRef(text).trim().str();
}

/* The call leaves the function's address in $m6, for the report. */
void Printer::emit_stack_check(const MachineInstr &check) {
    StringRef used = name_of(check.getOperand(0)), limit = name_of(check.getOperand(1));
    bool is_worker = subtarget_of(*MF).context == Context::worker;
    MCSymbol *fits = OutContext.createTempSymbol();
    if (!is_worker)
        line("setzi " + used + ", __supervisor_base");
    line("sub " + used + ", " + (is_worker ? "$mworker_base" : used) + ", $sp");
    line("setzi " + limit + ", __" + (is_worker ? "worker" : "supervisor") +
         "_stack_max_growth_plus_one");
    line("cmpult " + used + ", " + used + ", " + limit);
    line("brnz " + used + ", " + fits->getName());
    line("call $m6, _stackoverflow");
    OutStreamer->emitLabel(fits);
}

void Printer::emitInstruction(const MachineInstr *instruction) {
    if (instruction->getOpcode() == Colossus::CHECK_STACK) {
        emit_stack_check(*instruction);
    } else if (instruction->getOpcode() == Colossus::CALL_INDIRECT) {
        MCSymbol *next = OutContext.createTempSymbol();
        line("setzi $m10, " + next->getName());
        line(Twine("br ") + name_of(instruction->getOperand(0)));
        OutStreamer->emitLabel(next);
    } else if (instruction->isBundledWithSucc()) {
        line("{ " + text_of(*instruction) + " ; " +
             text_of(*std::next(instruction->getIterator())) + " }");
    } else {
        line(text_of(*instruction));
    }
}

bool Printer::PrintAsmOperand(const MachineInstr *assembly, unsigned index, const char *modifier,
                              raw_ostream &out) {
    if (modifier && *modifier)
        return AsmPrinter::PrintAsmOperand(assembly, index, modifier, out);
    MCOperand operand = lower(assembly->getOperand(index));
    if (operand.isReg())
        out << name_of(assembly->getOperand(index));
    else if (operand.isImm())
        out << operand.getImm();
    else
        operand.getExpr()->print(out, MAI);
    return false;
}

} // namespace

void register_asm_printer(Target &target) { RegisterAsmPrinter<Printer>{target}; }

} // namespace colossus
