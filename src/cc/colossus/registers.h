/* Which registers are free, and how a place in the frame becomes an address. */
#pragma once

#include "llvm/CodeGen/TargetFrameLowering.h"

#include "src/cc/colossus/names.h"

#define GET_REGINFO_HEADER
#include "register-info.inc"

namespace llvm {

/* $sp is the bottom of the frame, since offsets cannot be negative. A function that moves $sp or
 * aligns it to more than 8 keeps that bottom in $fp, and one that does both keeps the aligned
 * bottom in $bp. */
class ColossusFrameLowering : public TargetFrameLowering {
  public:
    ColossusFrameLowering() : TargetFrameLowering(StackGrowsDown, Align(8), 0, Align(8)) {}

    bool hasFP(const MachineFunction &function) const override;
    bool has_base_pointer(const MachineFunction &function) const;
    bool hasReservedCallFrame(const MachineFunction &function) const override;
    bool enableShrinkWrapping(const MachineFunction &function) const override;
    bool canUseAsPrologue(const MachineBasicBlock &block) const override;
    bool allocateScavengingFrameIndexesNearIncomingSP(const MachineFunction &) const override {
        return false;
    }

    void emitPrologue(MachineFunction &function, MachineBasicBlock &block) const override;
    void emitEpilogue(MachineFunction &function, MachineBasicBlock &block) const override;
    void determineCalleeSaves(MachineFunction &function, BitVector &saved,
                              RegScavenger *scavenger) const override;
    void processFunctionBeforeFrameFinalized(MachineFunction &function,
                                             RegScavenger *scavenger) const override;
    StackOffset getFrameIndexReference(const MachineFunction &function, int slot,
                                       Register &base) const override;
    MachineBasicBlock::iterator
    eliminateCallFramePseudoInstr(MachineFunction &function, MachineBasicBlock &block,
                                  MachineBasicBlock::iterator at) const override;
};

} // namespace llvm

namespace colossus {

class Registers : public ColossusGenRegisterInfo {
  public:
    Registers() : ColossusGenRegisterInfo(link_register) {}

    const MCPhysReg *getCalleeSavedRegs(const MachineFunction *function) const override;
    const uint32_t *getCallPreservedMask(const MachineFunction &, CallingConv::ID) const override;
    BitVector getReservedRegs(const MachineFunction &function) const override;
    Register getFrameRegister(const MachineFunction &function) const override;
    const TargetRegisterClass *getPointerRegClass(const MachineFunction &, unsigned) const override;
    const TargetRegisterClass *getLargestLegalSuperClass(const TargetRegisterClass *file,
                                                         const MachineFunction &) const override;
    bool requiresRegisterScavenging(const MachineFunction &) const override { return true; }
    bool requiresFrameIndexScavenging(const MachineFunction &) const override { return true; }
    bool eliminateFrameIndex(MachineBasicBlock::iterator at, int, unsigned operand,
                             RegScavenger *) const override;
};

} // namespace colossus
