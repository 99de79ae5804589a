#include "src/cc/colossus/instructions.h"

#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"

#define GET_INSTRINFO_CTOR_DTOR
#include "instr-info.inc"

namespace colossus {

bool has_inline_assembly(const MachineFunction &function) {
    return any_of(function, [](const MachineBasicBlock &block) {
        return any_of(block, [](const MachineInstr &each) { return each.isInlineAsm(); });
    });
}

unsigned access_bytes(unsigned opcode) {
    switch (opcode) {
    case Colossus::LDZ8_mmmu:
    case Colossus::LDS8_mmmu: return 1;
    case Colossus::LDZ16_mmmu:
    case Colossus::LDS16_mmmu:
    case Colossus::LDB16_ammu: return 2;
    case Colossus::LD32_mmmu:
    case Colossus::ST32_mmmu:
    case Colossus::LD32_ammu:
    case Colossus::ST32_ammu:
    case Colossus::SPILL_MainPair:
    case Colossus::RELOAD_MainPair: return 4;
    case Colossus::LD64_dmmu:
    case Colossus::ST64_dmmu:
    case Colossus::SPILL_AuxQuad:
    case Colossus::RELOAD_AuxQuad: return 8;
    default: return 0;
    }
}

bool is_short_constant(int32_t value, bool in_aux) {
    return isUInt<20>(value) || !(value & 0xfffff) || (!in_aux && isInt<16>(value));
}

MachineInstrBuilder Emitter::operator()(unsigned opcode) const {
    const TargetInstrInfo &all = *block.getParent()->getSubtarget().getInstrInfo();
    return BuildMI(block, at, place, all.get(opcode)).setMIFlag(flag);
}

void Emitter::constant(Register result, int32_t value) const {
    bool in_aux = result.isPhysical() && Colossus::AuxRegClass.contains(result);
    int32_t low = value & 0xfffff, high = value - low;
    if (!in_aux && value < 0 && isInt<16>(value)) {
        (*this)(Colossus::ADD_mms, result).addReg(main_zero).addImm(value);
        return;
    }
    Register rest = in_aux ? aux_zero : main_zero;
    if (low || !high) {
        (*this)(in_aux ? Colossus::SETZI_au : Colossus::SETZI_mu, result).addImm(low);
        rest = result;
    }
    if (high)
        (*this)(in_aux ? Colossus::OR_aah : Colossus::OR_mmh, result).addReg(rest).addImm(high);
}

void Emitter::add_constant(Register result, Register source, int64_t value) const {
    if (isInt<16>(value) || isUInt<16>(value)) {
        (*this)(isInt<16>(value) ? Colossus::ADD_mms : Colossus::ADD_mmu, result)
            .addReg(source)
            .addImm(value);
    } else if (result != source && result != stack_pointer) {
        constant(result, value);
        (*this)(Colossus::ADD_mmm, result).addReg(result).addReg(source);
    } else {
        /* Memory is too small for many such steps. */
        int64_t step = value < 0 ? -0x8000 : 0xfff8;
        add_constant(result, source, step);
        add_constant(result, result, value - step);
    }
}

void Emitter::copy(MCRegister result, MCRegister source) const {
    bool to_main = Colossus::MainRegClass.contains(result);
    bool from_main = Colossus::MainRegClass.contains(source);
    if (to_main && from_main) {
        (*this)(Colossus::OR_mmu, result).addReg(source).addImm(0);
    } else if (to_main) {
        (*this)(Colossus::ATOM_ma, result).addReg(source);
    } else if (from_main) {
        (*this)(Colossus::ST32_mmmu)
            .addReg(source)
            .addReg(worker_base)
            .addReg(main_zero)
            .addImm(transfer_word);
        (*this)(Colossus::LD32_ammu, result)
            .addReg(worker_base)
            .addReg(main_zero)
            .addImm(transfer_word);
    } else if (Colossus::AuxRegClass.contains(result)) {
        (*this)(Colossus::OR_aau, result).addReg(source).addImm(0);
    } else if (Colossus::AuxPairRegClass.contains(result, source)) {
        (*this)(Colossus::OR64_ddd, result).addReg(source).addReg(Colossus::A14_15);
    } else {
        const TargetRegisterInfo &registers = *block.getParent()->getSubtarget().getRegisterInfo();
        bool is_quad = Colossus::AuxQuadRegClass.contains(result);
        for (unsigned part : {is_quad ? Colossus::low_pair : Colossus::low_word,
                              is_quad ? Colossus::high_pair : Colossus::high_word})
            copy(registers.getSubReg(result, part), registers.getSubReg(source, part));
    }
}

void Instructions::copyPhysReg(MachineBasicBlock &block, MachineBasicBlock::iterator at,
                               const DebugLoc &place, MCRegister result, MCRegister source,
                               bool) const {
    Emitter(block, at, place).copy(result, source);
}

namespace {

struct SpillForms {
    const TargetRegisterClass &file;
    unsigned store, load;
};

const SpillForms &spill_forms(const TargetRegisterClass *file) {
    static const SpillForms forms[] = {
        {Colossus::MainRegClass, Colossus::ST32_mmmu, Colossus::LD32_mmmu},
        {Colossus::AuxRegClass, Colossus::ST32_ammu, Colossus::LD32_ammu},
        {Colossus::AuxPairRegClass, Colossus::ST64_dmmu, Colossus::LD64_dmmu},
        {Colossus::MainPairRegClass, Colossus::SPILL_MainPair, Colossus::RELOAD_MainPair},
        {Colossus::AuxQuadRegClass, Colossus::SPILL_AuxQuad, Colossus::RELOAD_AuxQuad},
    };
    return *find_if(forms, [&](const SpillForms &each) { return each.file.hasSubClassEq(file); });
}

void address_slot(const MachineInstrBuilder &access, int slot, MachineMemOperand::Flags kind) {
    MachineFunction &function = *access->getMF();
    const MachineFrameInfo &frame = function.getFrameInfo();
    access.addFrameIndex(slot).addReg(main_zero).addImm(0).addMemOperand(
        function.getMachineMemOperand(MachinePointerInfo::getFixedStack(function, slot), kind,
                                      frame.getObjectSize(slot), frame.getObjectAlign(slot)));
}

/* The register that an instruction moves to or from the whole of a slot, or 0. */
unsigned slot_register(const MachineInstr &access, int &slot) {
    if (access_bytes(access.getOpcode()) < 4 || !access.getOperand(1).isFI() ||
        access.getOperand(2).getReg() != main_zero || access.getOperand(3).getImm() ||
        access.getOperand(0).getSubReg())
        return 0;
    slot = access.getOperand(1).getIndex();
    return access.getOperand(0).getReg();
}

void expand_group_access(MachineInstr &access, unsigned opcode, ArrayRef<unsigned> parts) {
    const TargetRegisterInfo &registers = *access.getMF()->getSubtarget().getRegisterInfo();
    Emitter emit(*access.getParent(), access, access.getDebugLoc());
    Register base = access.getOperand(1).getReg(), group = access.getOperand(0).getReg();
    /* A load must not overwrite its base before the other has used it. */
    unsigned first = registers.getSubReg(group, parts[0]) == base.asMCReg();
    for (unsigned index : {first, 1 - first})
        emit(opcode)
            .addReg(registers.getSubReg(group, parts[index]), getDefRegState(access.mayLoad()))
            .addReg(base)
            .addReg(main_zero)
            .addImm(access.getOperand(3).getImm() + index)
            .cloneMemRefs(access);
}

} // namespace

void Instructions::storeRegToStackSlot(MachineBasicBlock &block, MachineBasicBlock::iterator at,
                                       Register reg, bool is_last_use, int slot,
                                       const TargetRegisterClass *file, const TargetRegisterInfo *,
                                       Register) const {
    address_slot(Emitter(block, at, DebugLoc())(spill_forms(file).store)
                     .addReg(reg, getKillRegState(is_last_use)),
                 slot, MachineMemOperand::MOStore);
}

void Instructions::loadRegFromStackSlot(MachineBasicBlock &block, MachineBasicBlock::iterator at,
                                        Register reg, int slot, const TargetRegisterClass *file,
                                        const TargetRegisterInfo *, Register) const {
    address_slot(Emitter(block, at, block.findDebugLoc(at))(spill_forms(file).load, reg), slot,
                 MachineMemOperand::MOLoad);
}

unsigned Instructions::isLoadFromStackSlot(const MachineInstr &instruction, int &slot) const {
    return instruction.mayLoad() ? slot_register(instruction, slot) : 0;
}

unsigned Instructions::isStoreToStackSlot(const MachineInstr &instruction, int &slot) const {
    return instruction.mayStore() ? slot_register(instruction, slot) : 0;
}

bool Instructions::expandPostRAPseudo(MachineInstr &instruction) const {
    static const unsigned words[] = {Colossus::low_word, Colossus::high_word};
    static const unsigned pairs[] = {Colossus::low_pair, Colossus::high_pair};
    Emitter emit(*instruction.getParent(), instruction, instruction.getDebugLoc());
    switch (instruction.getOpcode()) {
    case Colossus::SHORT_CONSTANT:
    case Colossus::SHORT_AUX_CONSTANT:
    case Colossus::LONG_CONSTANT:
    case Colossus::LONG_AUX_CONSTANT:
        emit.constant(instruction.getOperand(0).getReg(), instruction.getOperand(1).getImm());
        break;
    case Colossus::MAIN_TO_AUX:
        emit.copy(instruction.getOperand(0).getReg(), instruction.getOperand(1).getReg());
        break;
    case Colossus::SPILL_MainPair:
        expand_group_access(instruction, Colossus::ST32_mmmu, words);
        break;
    case Colossus::RELOAD_MainPair:
        expand_group_access(instruction, Colossus::LD32_mmmu, words);
        break;
    case Colossus::SPILL_AuxQuad:
        expand_group_access(instruction, Colossus::ST64_dmmu, pairs);
        break;
    case Colossus::RELOAD_AuxQuad:
        expand_group_access(instruction, Colossus::LD64_dmmu, pairs);
        break;
    default: return false;
    }
    /* Whatever else the allocator says that it defines must stay live. */
    std::prev(instruction.getIterator())->copyImplicitOps(*instruction.getMF(), instruction);
    instruction.eraseFromParent();
    return true;
}

/* Arguments can fill three of the four aux pairs, so nothing may come between their copies. */
bool Instructions::isSchedulingBoundary(const MachineInstr &instruction,
                                        const MachineBasicBlock *block,
                                        const MachineFunction &function) const {
    auto is_argument = [&](const MachineOperand &operand) {
        return operand.getReg().isPhysical() &&
               function.getRegInfo().isAllocatable(operand.getReg());
    };
    return (instruction.isCopy() && any_of(instruction.explicit_operands(), is_argument)) ||
           TargetInstrInfo::isSchedulingBoundary(instruction, block, function);
}

namespace {

/* 0 for any other instruction. */
unsigned opposite_branch(unsigned opcode) {
    switch (opcode) {
    case Colossus::BRZ_mt: return Colossus::BRNZ_mt;
    case Colossus::BRNZ_mt: return Colossus::BRZ_mt;
    case Colossus::BRNEG_mt: return Colossus::BRPOS_mt;
    case Colossus::BRPOS_mt: return Colossus::BRNEG_mt;
    default: return 0;
    }
}

bool is_plain_branch(const MachineInstr &instruction) {
    return instruction.getOpcode() == Colossus::BRI_t || opposite_branch(instruction.getOpcode());
}

} // namespace

bool Instructions::analyzeBranch(MachineBasicBlock &block, MachineBasicBlock *&taken,
                                 MachineBasicBlock *&otherwise,
                                 SmallVectorImpl<MachineOperand> &condition, bool) const {
    taken = otherwise = nullptr;
    for (MachineInstr &branch : block.terminators()) {
        if (branch.isDebugInstr())
            continue;
        if (!is_plain_branch(branch))
            return true;
        if (branch.getOpcode() == Colossus::BRI_t) {
            (taken ? otherwise : taken) = branch.getOperand(0).getMBB();
            return &branch != &*block.getLastNonDebugInstr();
        }
        if (taken)
            return true;
        taken = branch.getOperand(1).getMBB();
        condition.push_back(MachineOperand::CreateImm(branch.getOpcode()));
        condition.push_back(branch.getOperand(0));
    }
    return false;
}

unsigned Instructions::removeBranch(MachineBasicBlock &block, int *) const {
    unsigned removed = 0;
    for (MachineInstr &branch : make_early_inc_range(block.terminators()))
        if (is_plain_branch(branch)) {
            branch.eraseFromParent();
            removed++;
        }
    return removed;
}

unsigned Instructions::insertBranch(MachineBasicBlock &block, MachineBasicBlock *taken,
                                    MachineBasicBlock *otherwise,
                                    ArrayRef<MachineOperand> condition, const DebugLoc &place,
                                    int *) const {
    Emitter emit(block, block.end(), place);
    if (condition.empty())
        emit(Colossus::BRI_t).addMBB(taken);
    else
        emit(condition[0].getImm()).add(condition[1]).addMBB(taken);
    if (otherwise)
        emit(Colossus::BRI_t).addMBB(otherwise);
    return otherwise ? 2 : 1;
}

bool Instructions::reverseBranchCondition(SmallVectorImpl<MachineOperand> &condition) const {
    condition[0].setImm(opposite_branch(condition[0].getImm()));
    return false;
}

} // namespace colossus
