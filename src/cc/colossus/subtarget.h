/* The machine as one function sees it: a worker has the aux registers, and other contexts do not.
 */
#pragma once

#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/SelectionDAGTargetInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

#include "src/cc/colossus/instructions.h"
#include "src/cc/colossus/lowering.h"

#define GET_SUBTARGETINFO_HEADER
#include "subtarget.inc"

namespace colossus {

class Subtarget : public ColossusGenSubtargetInfo {
  public:
    Subtarget(const TargetMachine &machine, Context context);

    const Instructions *getInstrInfo() const override { return &instructions; }
    const Registers *getRegisterInfo() const override { return &registers; }
    const ColossusFrameLowering *getFrameLowering() const override { return &frames; }
    const Lowering *getTargetLowering() const override { return &lowering; }
    const SelectionDAGTargetInfo *getSelectionDAGInfo() const override { return &selection; }
    bool enableMachineScheduler() const override { return true; }
    bool enableSubRegLiveness() const override { return true; }
    bool useAA() const override { return true; }

    bool can_run(const MCInstrDesc &instruction) const;

    const Context context;

  private:
    Instructions instructions;
    Registers registers;
    ColossusFrameLowering frames;
    Lowering lowering;
    SelectionDAGTargetInfo selection;
};

inline const Subtarget &subtarget_of(const MachineFunction &function) {
    return function.getSubtarget<Subtarget>();
}

} // namespace colossus
