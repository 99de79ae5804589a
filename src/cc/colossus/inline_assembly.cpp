/* The operands of inline assembly. A statement that is one instruction then becomes that
 * instruction, so that it can be bundled and repeated: this is how the builtins are defined. */
#include "llvm/IR/InlineAsm.h"

#include "src/cc/colossus/machine_code.h"
#include "src/cc/colossus/passes.h"
#include "src/cc/colossus/subtarget.h"

namespace colossus {

std::pair<unsigned, const TargetRegisterClass *>
Lowering::getRegForInlineAsmConstraint(const TargetRegisterInfo *registers, StringRef constraint,
                                       MVT type) const {
    if (constraint.consume_front("{") && constraint.consume_back("}")) {
        unsigned reg = register_named(constraint);
        for (const TargetRegisterClass *file :
             {&Colossus::MainRegClass, &Colossus::MainPairRegClass, &Colossus::AuxRegClass,
              &Colossus::AuxPairRegClass, &Colossus::AuxQuadRegClass})
            if (file->contains(reg) && isTypeLegal(*registers->legalclasstypes_begin(*file)))
                return {reg, file};
    }
    if (constraint != "r" || type == MVT::Other)
        return {0, nullptr};
    uint64_t bits = type.getSizeInBits();
    if (has_aux && in_aux(type) && type != MVT::f64)
        return {0, bits <= 32    ? &Colossus::AuxRegClass
                   : bits == 64  ? &Colossus::AuxPairRegClass
                   : bits == 128 ? &Colossus::AuxQuadRegClass
                                 : nullptr};
    return {0, bits <= 32   ? &Colossus::MainRegClass
               : bits == 64 ? &Colossus::MainPairRegClass
                            : nullptr};
}

Register Lowering::getRegisterByName(const char *name, LLT, const MachineFunction &function) const {
    unsigned reg = register_named(name);
    if (is_contained({stack_pointer, worker_base, vertex_base, main_zero}, reg))
        return reg;
    refuse(function.getFunction(), DebugLoc(),
           Twine("a variable cannot live in ") + name + ", which the compiler allocates");
    return main_zero;
}

unsigned Lowering::getNumRegisters(LLVMContext &context, EVT type,
                                   std::optional<MVT> register_type) const {
    return register_type == MVT(MVT::Untyped) ? 1 : TargetLowering::getNumRegisters(context, type);
}

/* LLVM gives an operand its register's first type, and would convert a half to that. */
static bool is_half_in_word(EVT type, MVT part_type) {
    return type == MVT::f16 && part_type == MVT::f32;
}

bool Lowering::splitValueIntoRegisterParts(SelectionDAG &graph, const SDLoc &place, SDValue value,
                                           SDValue *parts, unsigned, MVT part_type,
                                           std::optional<CallingConv::ID>) const {
    Nodes make(graph, place);
    if (is_half_in_word(value.getValueType(), part_type)) {
        parts[0] = make.retype(part_type, value);
        return true;
    }
    if (part_type != MVT::Untyped)
        return false;
    auto [low, high] = graph.SplitVector(value, place);
    SDValue operands[] = {make.immediate(Colossus::AuxQuadRegClassID), low,
                          make.immediate(Colossus::low_pair), high,
                          make.immediate(Colossus::high_pair)};
    parts[0] = {graph.getMachineNode(TargetOpcode::REG_SEQUENCE, place, MVT::Untyped, operands), 0};
    return true;
}

SDValue Lowering::joinRegisterPartsIntoValue(SelectionDAG &graph, const SDLoc &place,
                                             const SDValue *parts, unsigned, MVT part_type,
                                             EVT type, std::optional<CallingConv::ID>) const {
    if (is_half_in_word(type, part_type))
        return Nodes(graph, place).retype(type, parts[0]);
    if (part_type != MVT::Untyped)
        return {};
    EVT half = type.getHalfNumVectorElementsVT(*graph.getContext());
    return graph.getNode(ISD::CONCAT_VECTORS, place, type,
                         graph.getTargetExtractSubreg(Colossus::low_pair, place, half, parts[0]),
                         graph.getTargetExtractSubreg(Colossus::high_pair, place, half, parts[0]));
}

namespace {

/* An operand of the statement: $0, $1 and so on. */
struct Numbered {
    MachineOperand value;
    std::optional<MachineOperand> before; /* of an output that is also an input */
    bool is_used = false;
};

/* An operand of the instruction, as it is written. */
struct Written {
    Numbered *numbered;
    MachineOperand value;
};

struct Statement {
    SmallVector<Numbered, 6> numbered;
    SmallVector<Written, 6> written;
    std::string name; /* of the record, less the letters of its operands */
};

bool read_numbered(const MachineInstr &assembly, Statement &statement) {
    for (unsigned at = InlineAsm::MIOp_FirstOperand;
         at < assembly.getNumOperands() && assembly.getOperand(at).isImm(); at += 2) {
        unsigned flags = assembly.getOperand(at).getImm(), output;
        if (InlineAsm::getNumOperandRegisters(flags) != 1 || InlineAsm::isMemKind(flags) ||
            InlineAsm::isClobberKind(flags))
            return false;
        const MachineOperand &operand = assembly.getOperand(at + 1);
        if (!operand.isImm() && !(operand.isReg() && operand.getReg().isVirtual()))
            return false;
        MachineOperand plain = operand.isImm()
                                   ? MachineOperand::CreateImm(operand.getImm())
                                   : MachineOperand::CreateReg(operand.getReg(), operand.isDef());
        if (InlineAsm::isUseOperandTiedToDef(flags, output))
            statement.numbered[output].before = plain;
        statement.numbered.push_back({plain, std::nullopt});
    }
    return true;
}

bool read_operand(StringRef text, Statement &statement) {
    for (StringRef update : {"+=", "++", ">>", "@"})
        text.consume_back(update);
    for (StringRef broadcast : {":B", ":BL", ":BU"})
        if (text.consume_back(broadcast))
            statement.name += ("_" + broadcast.drop_front()).str();
    int64_t number;
    if (text.consume_front("$$")) {
        unsigned reg = register_named(text);
        statement.written.push_back({nullptr, MachineOperand::CreateReg(reg, false)});
        return is_contained(
            {worker_base, vertex_base, main_zero, aux_zero, unsigned{Colossus::A14_15}}, reg);
    }
    if (!text.consume_front("$")) {
        bool is_number = !text.getAsInteger(0, number);
        statement.written.push_back({nullptr, MachineOperand::CreateImm(is_number ? number : 0)});
        return is_number;
    }
    if (text.trim("{}").getAsInteger(10, number) ||
        static_cast<size_t>(number) >= statement.numbered.size())
        return false;
    Numbered &numbered = statement.numbered[number];
    numbered.is_used = true;
    statement.written.push_back({&numbered, numbered.value});
    return true;
}

bool read_statement(const MachineInstr &assembly, Statement &statement) {
    StringRef text =
        StringRef(assembly.getOperand(InlineAsm::MIOp_AsmString).getSymbolName()).trim(" \t\r\n;");
    if (text.find_first_of("\n;#/") != StringRef::npos || !read_numbered(assembly, statement))
        return false;
    StringRef mnemonic = text.take_until(isSpace);
    statement.name = mnemonic.upper();
    SmallVector<StringRef, 6> operands;
    text.drop_front(mnemonic.size()).split(operands, ',');
    return all_of(operands,
                  [&](StringRef operand) { return read_operand(operand.trim(), statement); }) &&
           all_of(statement.numbered, [](const Numbered &each) {
               return each.is_used || !each.value.isReg() || !each.value.isDef();
           });
}

bool fits(const MachineOperand &operand, char letter, const MachineRegisterInfo &values) {
    static const std::pair<char, const TargetRegisterClass *> files[] = {
        {'m', &Colossus::MainRegClass},
        {'p', &Colossus::MainPairRegClass},
        {'a', &Colossus::AuxRegClass},
        {'d', &Colossus::AuxPairRegClass},
        {'q', &Colossus::AuxQuadRegClass}};
    if (operand.isImm()) {
        /* The assembler checks the range, and picks among the forms of an immediate again. */
        return letter == 's' || letter == 'u' || letter == 'c';
    }
    Register reg = operand.getReg();
    return any_of(files, [&](const auto &file) {
        return file.first == letter &&
               (reg.isVirtual() ? file.second->hasSubClassEq(values.getRegClass(reg))
                                : file.second->contains(reg));
    });
}

const MCInstrDesc *find_form(const Statement &statement, const MachineFunction &function) {
    const Instructions &all = *subtarget_of(function).getInstrInfo();
    for (unsigned opcode = 0; opcode < all.getNumOpcodes(); opcode++) {
        auto [name, letters] = all.getName(opcode).rsplit('_');
        if (name == statement.name && all.get(opcode).TSFlags & is_in_table &&
            letters.size() == statement.written.size() &&
            all_of(zip(statement.written, letters), [&](const auto &pair) {
                return fits(std::get<0>(pair).value, std::get<1>(pair), function.getRegInfo());
            }))
            return &all.get(opcode);
    }
    return nullptr;
}

/* Lists the operands as the record has them. Gives false if the statement's constraints say
 * something else than the instruction does. */
bool arrange(const Statement &statement, const MCInstrDesc &form,
             SmallVectorImpl<MachineOperand> &operands) {
    unsigned ties = 0;
    for (unsigned at = form.getNumDefs(); at < form.getNumOperands(); at++)
        ties += form.getOperandConstraint(at, MCOI::TIED_TO) >= 0;
    unsigned results = form.getNumDefs() - ties;
    SmallVector<MachineOperand, 6> sources;
    SmallPtrSet<const Numbered *, 4> defined;
    for (unsigned index = 0; index < statement.written.size(); index++) {
        const Written &written = statement.written[index];
        bool is_output = written.value.isReg() && written.value.isDef();
        bool is_written =
            index < results ||
            form.getOperandConstraint(form.getNumDefs() + index - results, MCOI::TIED_TO) >= 0;
        if (is_written && (!is_output || !defined.insert(written.numbered).second))
            return false;
        if (is_written)
            operands.push_back(written.value);
        if (index >= results && is_output && !written.numbered->before)
            return false;
        if (index >= results)
            sources.push_back(is_output ? *written.numbered->before : written.value);
    }
    operands.append(sources);
    return all_of(statement.numbered, [&](const Numbered &each) {
        return !each.value.isReg() || !each.value.isDef() || defined.contains(&each);
    });
}

const MCInstrDesc *choose_form(const MachineInstr &assembly, const Statement &statement) {
    const MachineFunction &function = *assembly.getMF();
    const Subtarget &subtarget = subtarget_of(function);
    bool is_fence = assembly.hasUnmodeledSideEffects() || assembly.mayLoadOrStore();
    const MCInstrDesc *form = find_form(statement, function);
    if (!form || !subtarget.can_run(*form) || form->isTerminator() || form->TSFlags & is_system)
        return nullptr;
    /* A volatile statement must keep its place, and a plain instruction would not. */
    bool keeps_its_place = form->hasUnmodeledSideEffects() || form->mayLoad() || form->mayStore();
    return keeps_its_place || !is_fence ? form : nullptr;
}

bool is_plain_move(const MachineInstr &assembly, const Statement &statement) {
    const TargetRegisterInfo &registers = *assembly.getMF()->getSubtarget().getRegisterInfo();
    const MachineRegisterInfo &values = assembly.getMF()->getRegInfo();
    if (statement.name != "MOV" || statement.written.size() != 2 ||
        assembly.hasUnmodeledSideEffects())
        return false;
    const MachineOperand &to = statement.written[0].value, &from = statement.written[1].value;
    return to.isReg() && to.isDef() && from.isReg() && !from.isDef() &&
           registers.getRegSizeInBits(to.getReg(), values) ==
               registers.getRegSizeInBits(from.getReg(), values);
}

void adopt(MachineInstr &assembly) {
    Statement statement;
    if (!read_statement(assembly, statement))
        return;
    SmallVector<MachineOperand, 8> operands;
    unsigned opcode;
    if (is_plain_move(assembly, statement) || statement.name == count_down_mnemonic.upper()) {
        opcode = statement.name == "MOV" ? Colossus::COPY : Colossus::COUNT_DOWN;
        for (const Written &written : statement.written)
            operands.push_back(written.value);
    } else if (const MCInstrDesc *form = choose_form(assembly, statement);
               form && arrange(statement, *form, operands)) {
        opcode = form->getOpcode();
    } else {
        return;
    }
    Emitter(*assembly.getParent(), assembly, assembly.getDebugLoc())(opcode).add(operands);
    assembly.eraseFromParent();
}

} // namespace

void adopt_inline_instructions(MachineFunction &function) {
    for (MachineBasicBlock &block : function)
        for (MachineInstr &instruction : make_early_inc_range(block))
            if (instruction.getOpcode() == TargetOpcode::INLINEASM)
                adopt(instruction);
}

} // namespace colossus
