#include "src/cc/colossus/registers.h"

#include "llvm/CodeGen/MachineFrameInfo.h"

#include "src/cc/colossus/subtarget.h"

#define GET_REGINFO_TARGET_DESC
#include "register-info.inc"

namespace colossus {

const MCPhysReg *Registers::getCalleeSavedRegs(const MachineFunction *function) const {
    return is_entry(function->getFunction()) ? NoneSaved_SaveList : Saved_SaveList;
}

const uint32_t *Registers::getCallPreservedMask(const MachineFunction &, CallingConv::ID) const {
    return Saved_RegMask;
}

BitVector Registers::getReservedRegs(const MachineFunction &function) const {
    BitVector reserved(getNumRegs());
    for (unsigned reg : {Colossus::M11, Colossus::M12, Colossus::M13, Colossus::M14, Colossus::M15,
                         Colossus::A13, Colossus::A14, Colossus::A15})
        markSuperRegs(reserved, reg);
    if (getFrameLowering(function)->hasFP(function))
        markSuperRegs(reserved, frame_pointer);
    if (getFrameLowering(function)->has_base_pointer(function))
        markSuperRegs(reserved, base_pointer);
    return reserved;
}

Register Registers::getFrameRegister(const MachineFunction &function) const {
    return getFrameLowering(function)->hasFP(function) ? frame_pointer : stack_pointer;
}

const TargetRegisterClass *Registers::getPointerRegClass(const MachineFunction &, unsigned) const {
    return &Colossus::MainRegClass;
}

const TargetRegisterClass *Registers::getLargestLegalSuperClass(const TargetRegisterClass *file,
                                                                const MachineFunction &) const {
    return file == &Colossus::ScratchRegClass ? &Colossus::MainRegClass : file;
}

bool Registers::eliminateFrameIndex(MachineBasicBlock::iterator at, int, unsigned operand,
                                    RegScavenger *) const {
    MachineBasicBlock &block = *at->getParent();
    MachineFunction &function = *block.getParent();
    Emitter emit(block, at, at->getDebugLoc());
    Register base;
    int64_t offset =
        getFrameLowering(function)
            ->getFrameIndexReference(function, at->getOperand(operand).getIndex(), base)
            .getFixed();
    if (at->getOpcode() == Colossus::FRAME_ADDRESS) {
        emit.add_constant(at->getOperand(0).getReg(), base, offset + at->getOperand(2).getImm());
        at->eraseFromParent();
        return true;
    }
    /* A spill of a group takes two accesses, so the last offset stays unused. */
    int64_t unit = access_bytes(at->getOpcode());
    if (unit && offset % unit == 0 &&
        isUInt<12>(at->getOperand(operand + 2).getImm() + offset / unit + 1)) {
        at->getOperand(operand).ChangeToRegister(base, false);
        at->getOperand(operand + 2).setImm(at->getOperand(operand + 2).getImm() + offset / unit);
        return false;
    }
    Register address = function.getRegInfo().createVirtualRegister(&Colossus::MainRegClass);
    emit.add_constant(address, base, offset);
    at->getOperand(operand).ChangeToRegister(address, false, false, true);
    return false;
}

} // namespace colossus
