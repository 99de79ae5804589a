/* Prologues and epilogues. */
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/RegisterScavenging.h"
#include "llvm/MC/MCDwarf.h"

#include "src/cc/colossus/subtarget.h"

using namespace colossus;

namespace {

/* A larger frame is checked, since the linker cannot see how deep recursion has gone before it. */
constexpr uint64_t unchecked_frame_bytes = 64;

bool is_realigned(const MachineFunction &function) {
    return function.getSubtarget().getRegisterInfo()->hasStackRealignment(function);
}

/* The linker makes room for every chain of calls that it can follow. */
bool needs_check(const MachineFunction &function) {
    const MachineFrameInfo &frame = function.getFrameInfo();
    const Function &source = function.getFunction();
    if (is_entry(source) || context_of(source) == Context::both)
        return false;
    return frame.getStackSize() > unchecked_frame_bytes ||
           (frame.hasCalls() && !source.doesNotRecurse());
}

void describe_frame(Emitter &emit, MachineFunction &function, const MCCFIInstruction &rule) {
    if (function.needsFrameMoves())
        emit(TargetOpcode::CFI_INSTRUCTION).addCFIIndex(function.addFrameInst(rule));
}

} // namespace

namespace llvm {

bool ColossusFrameLowering::hasFP(const MachineFunction &function) const {
    const MachineFrameInfo &frame = function.getFrameInfo();
    return frame.hasVarSizedObjects() || frame.isFrameAddressTaken() || is_realigned(function);
}

bool ColossusFrameLowering::has_base_pointer(const MachineFunction &function) const {
    return function.getFrameInfo().hasVarSizedObjects() && is_realigned(function);
}

bool ColossusFrameLowering::hasReservedCallFrame(const MachineFunction &function) const {
    return !function.getFrameInfo().hasVarSizedObjects();
}

bool ColossusFrameLowering::enableShrinkWrapping(const MachineFunction &function) const {
    return !is_entry(function.getFunction()) && !hasFP(function) && !function.hasInlineAsm();
}

/* The check of the stack changes $m5 and $m6. */
bool ColossusFrameLowering::canUseAsPrologue(const MachineBasicBlock &block) const {
    return none_of(ArrayRef<unsigned>{Colossus::M5, Colossus::M6, Colossus::M4_5, Colossus::M6_7},
                   [&](unsigned reg) { return block.isLiveIn(reg); });
}

void ColossusFrameLowering::determineCalleeSaves(MachineFunction &function, BitVector &saved,
                                                 RegScavenger *scavenger) const {
    TargetFrameLowering::determineCalleeSaves(function, saved, scavenger);
    if (hasFP(function))
        saved.set(frame_pointer);
    if (has_base_pointer(function))
        saved.set(base_pointer);
}

void ColossusFrameLowering::processFunctionBeforeFrameFinalized(MachineFunction &function,
                                                                RegScavenger *scavenger) const {
    /* Beyond the reach of a byte's offset, an access needs a register for its address. */
    MachineFrameInfo &frame = function.getFrameInfo();
    int64_t reach = frame.estimateStackSize(function);
    for (int slot = frame.getObjectIndexBegin(); slot < 0; slot++)
        reach += frame.getObjectSize(slot);
    if (reach > 2048)
        scavenger->addScavengingFrameIndex(frame.CreateStackObject(4, Align(4), true));
}

void ColossusFrameLowering::emitPrologue(MachineFunction &function,
                                         MachineBasicBlock &block) const {
    const MachineFrameInfo &frame = function.getFrameInfo();
    const MCRegisterInfo &registers = *function.getSubtarget().getRegisterInfo();
    int64_t size = frame.getStackSize();
    MachineBasicBlock::iterator at = block.begin();
    Emitter emit(block, at, DebugLoc(), MachineInstr::FrameSetup);
    if (is_entry(function.getFunction())) {
        if (size || frame.hasCalls() || hasFP(function) || has_inline_assembly(function))
            emit.add_constant(stack_pointer, worker_base, -size);
        describe_frame(emit, function,
                       MCCFIInstruction::createUndefined(
                           nullptr, registers.getDwarfRegNum(link_register, false)));
    } else if (size) {
        emit.add_constant(stack_pointer, stack_pointer, -size);
    }
    if (size)
        describe_frame(emit, function, MCCFIInstruction::cfiDefCfaOffset(nullptr, size));
    if (size && needs_check(function))
        emit(Colossus::CHECK_STACK, Colossus::M5).addDef(Colossus::M6);

    std::advance(at, frame.getCalleeSavedInfo().size());
    Emitter after_saves(block, at, DebugLoc(), MachineInstr::FrameSetup);
    for (const CalleeSavedInfo &saved : frame.getCalleeSavedInfo())
        if (Colossus::MainRegClass.contains(saved.getReg()))
            describe_frame(after_saves, function,
                           MCCFIInstruction::createOffset(
                               nullptr, registers.getDwarfRegNum(saved.getReg(), false),
                               frame.getObjectOffset(saved.getFrameIdx())));
    if (hasFP(function)) {
        after_saves.copy(frame_pointer, stack_pointer);
        describe_frame(after_saves, function,
                       MCCFIInstruction::createDefCfaRegister(
                           nullptr, registers.getDwarfRegNum(frame_pointer, false)));
    }
    if (is_realigned(function)) {
        unsigned bits = Log2(frame.getMaxAlign());
        after_saves(Colossus::SHR_mmu, stack_pointer).addReg(stack_pointer).addImm(bits);
        after_saves(Colossus::SHL_mmu, stack_pointer).addReg(stack_pointer).addImm(bits);
    }
    if (has_base_pointer(function))
        after_saves.copy(base_pointer, stack_pointer);
}

void ColossusFrameLowering::emitEpilogue(MachineFunction &function,
                                         MachineBasicBlock &block) const {
    if (is_entry(function.getFunction()))
        return;
    const MachineFrameInfo &frame = function.getFrameInfo();
    MachineBasicBlock::iterator end = block.getFirstTerminator();
    DebugLoc place = block.findDebugLoc(end);
    if (hasFP(function))
        Emitter(block, std::prev(end, frame.getCalleeSavedInfo().size()), place,
                MachineInstr::FrameDestroy)
            .copy(stack_pointer, frame_pointer);
    if (frame.getStackSize())
        Emitter(block, end, place, MachineInstr::FrameDestroy)
            .add_constant(stack_pointer, stack_pointer, frame.getStackSize());
}

StackOffset ColossusFrameLowering::getFrameIndexReference(const MachineFunction &function, int slot,
                                                          Register &base) const {
    const MachineFrameInfo &frame = function.getFrameInfo();
    bool is_save = any_of(frame.getCalleeSavedInfo(), [&](const CalleeSavedInfo &saved) {
        return saved.getFrameIdx() == slot;
    });
    if (is_save || !hasFP(function))
        base = stack_pointer;
    else if (frame.isFixedObjectIndex(slot) || !is_realigned(function))
        base = frame_pointer;
    else
        base = has_base_pointer(function) ? base_pointer : stack_pointer;
    return StackOffset::getFixed(frame.getObjectOffset(slot) + frame.getStackSize());
}

MachineBasicBlock::iterator ColossusFrameLowering::eliminateCallFramePseudoInstr(
    MachineFunction &function, MachineBasicBlock &block, MachineBasicBlock::iterator at) const {
    int64_t bytes = alignSPAdjust(at->getOperand(0).getImm());
    if (bytes && !hasReservedCallFrame(function))
        Emitter(block, at, at->getDebugLoc())
            .add_constant(stack_pointer, stack_pointer,
                          at->getOpcode() == Colossus::CALL_BEGIN ? -bytes : bytes);
    return block.erase(at);
}

} // namespace llvm
