/* What LLVM's passes and ours need to know about instructions, and a way to add them. */
#pragma once

#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/TargetInstrInfo.h"

#include "src/cc/colossus/registers.h"

#define GET_INSTRINFO_HEADER
#include "instr-info.inc"

namespace colossus {

/* In the order of TSFlags in target.td. */
enum Property {
    is_aux = 1,
    can_coissue = 2,
    is_system = 4, /* or control: nothing moves across it, and it cannot be under rpt */
    needs_worker = 8,
    needs_supervisor = 16,
    needs_ipu21 = 32,
    is_in_table = 64,
};

inline bool has(const MachineInstr &instruction, Property property) {
    return instruction.getDesc().TSFlags & property;
}

bool has_inline_assembly(const MachineFunction &function);

/* Of a load or store whose operands are data, base, delta and a constant offset; else 0. */
unsigned access_bytes(unsigned opcode);

/* Adds instructions before a place. */
class Emitter {
  public:
    Emitter(MachineBasicBlock &block, MachineBasicBlock::iterator at, DebugLoc place,
            MachineInstr::MIFlag flag = MachineInstr::NoFlags)
        : block(block), at(at), place(std::move(place)), flag(flag) {}

    MachineInstrBuilder operator()(unsigned opcode) const;
    MachineInstrBuilder operator()(unsigned opcode, Register result) const {
        return (*this)(opcode).addDef(result);
    }
    void constant(Register result, int32_t value) const;
    /* A large constant needs a register, which is the result's if that is not the source. */
    void add_constant(Register result, Register source, int64_t value) const;
    void copy(MCRegister result, MCRegister source) const;

  private:
    MachineBasicBlock &block;
    MachineBasicBlock::iterator at;
    DebugLoc place;
    MachineInstr::MIFlag flag;
};

/* Whether one instruction can put the value in a register. */
bool is_short_constant(int32_t value, bool in_aux);

/* A branch's condition is its opcode and its register. */
class Instructions : public ColossusGenInstrInfo {
  public:
    Instructions() : ColossusGenInstrInfo(Colossus::CALL_BEGIN, Colossus::CALL_END) {}

    void copyPhysReg(MachineBasicBlock &block, MachineBasicBlock::iterator at,
                     const DebugLoc &place, MCRegister result, MCRegister source,
                     bool) const override;
    void storeRegToStackSlot(MachineBasicBlock &block, MachineBasicBlock::iterator at, Register reg,
                             bool is_last_use, int slot, const TargetRegisterClass *file,
                             const TargetRegisterInfo *, Register) const override;
    void loadRegFromStackSlot(MachineBasicBlock &block, MachineBasicBlock::iterator at,
                              Register reg, int slot, const TargetRegisterClass *file,
                              const TargetRegisterInfo *, Register) const override;
    unsigned isLoadFromStackSlot(const MachineInstr &instruction, int &slot) const override;
    unsigned isStoreToStackSlot(const MachineInstr &instruction, int &slot) const override;
    bool expandPostRAPseudo(MachineInstr &instruction) const override;
    bool isSchedulingBoundary(const MachineInstr &instruction, const MachineBasicBlock *block,
                              const MachineFunction &function) const override;

    bool analyzeBranch(MachineBasicBlock &block, MachineBasicBlock *&taken,
                       MachineBasicBlock *&otherwise, SmallVectorImpl<MachineOperand> &condition,
                       bool) const override;
    unsigned removeBranch(MachineBasicBlock &block, int *) const override;
    unsigned insertBranch(MachineBasicBlock &block, MachineBasicBlock *taken,
                          MachineBasicBlock *otherwise, ArrayRef<MachineOperand> condition,
                          const DebugLoc &place, int *) const override;
    bool reverseBranchCondition(SmallVectorImpl<MachineOperand> &condition) const override;
};

} // namespace colossus
