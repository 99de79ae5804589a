/* Folds the increment of a pointer into a load or store through it. Runs on SSA form. */
#include "llvm/CodeGen/MachineDominators.h"

#include "src/cc/colossus/passes.h"
#include "src/cc/colossus/subtarget.h"

namespace colossus {
namespace {

struct StepForms {
    unsigned plain, by_constant, by_register; /* the last is 0 if there is none */
};

const StepForms *step_forms(const MachineInstr &access) {
    using namespace Colossus;
    static const StepForms forms[] = {
        {LDZ8_mmmu, LDZ8STEP_mmms, LDZ8STEP_mmmm},
        {LDS8_mmmu, LDS8STEP_mmms, LDS8STEP_mmmm},
        {LDZ16_mmmu, LDZ16STEP_mmms, LDZ16STEP_mmmm},
        {LDS16_mmmu, LDS16STEP_mmms, LDS16STEP_mmmm},
        {LDB16_ammu, LDB16STEP_amms, LDB16STEP_ammm},
        {LD32_mmmu, LD32STEP_mmms, LD32STEP_mmmm},
        {LD32_ammu, LD32STEP_amms, LD32STEP_ammm},
        {LD64_dmmu, LD64STEP_dmms, LD64STEP_dmmm},
        {ST32_mmmu, ST32STEP_mmms, 0},
        {ST32_ammu, ST32STEP_amms, ST32STEP_ammm},
        {ST64_dmmu, ST64STEP_dmms, ST64STEP_dmmm},
    };
    const StepForms *found =
        find_if(forms, [&](const StepForms &each) { return each.plain == access.getOpcode(); });
    return found == std::end(forms) || !access.getOperand(1).isReg() ? nullptr : found;
}

class Fusion {
  public:
    Fusion(MachineInstr &add, unsigned pointer_operand, AAResults &aliases)
        : add(add), values(add.getMF()->getRegInfo()), aliases(aliases),
          pointer(add.getOperand(pointer_operand).getReg()), next(add.getOperand(0).getReg()),
          step(add.getOperand(3 - pointer_operand)) {}

    bool run(const MachineDominatorTree &dominators);

  private:
    std::optional<MachineOperand> step_in_units(const MachineInstr &access) const;
    bool can_swap(const MachineInstr &first, const MachineInstr &second) const;
    bool can_use_next(const MachineInstr &user) const;
    bool can_hoist(const MachineInstr &user, const MachineInstr &access) const;
    bool make_last_user(MachineInstr &access, ArrayRef<MachineInstr *> later);
    void replace(MachineInstr &access, const MachineOperand &units);

    MachineInstr &add;
    MachineRegisterInfo &values;
    AAResults &aliases;
    Register pointer, next;
    const MachineOperand &step;
};

/* Null unless this access is exactly at the pointer, and can take the step. */
std::optional<MachineOperand> Fusion::step_in_units(const MachineInstr &access) const {
    const StepForms *forms = step_forms(access);
    if (!forms || access.getOperand(3).getImm() || access.getOperand(0).getReg() == pointer ||
        (access.getOperand(1).getReg() == pointer) == (access.getOperand(2).getReg() == pointer))
        return std::nullopt;
    int64_t unit = access_bytes(access.getOpcode());
    if (step.isImm()) {
        if (step.getImm() % unit || (!isInt<8>(step.getImm() / unit) && !forms->by_register))
            return std::nullopt;
        return MachineOperand::CreateImm(step.getImm() / unit);
    }
    if (!forms->by_register || !step.getReg().isVirtual())
        return std::nullopt;
    Register units = step.getReg();
    if (unit > 1) {
        const MachineInstr &scaling = *values.getVRegDef(units);
        if (scaling.getOpcode() != Colossus::SHL_mmu ||
            scaling.getOperand(2).getImm() != Log2_64(unit))
            return std::nullopt;
        units = scaling.getOperand(1).getReg();
    }
    if (!units.isVirtual() || values.getVRegDef(units)->getParent() == add.getParent())
        return std::nullopt;
    return MachineOperand::CreateReg(units, false);
}

bool Fusion::can_swap(const MachineInstr &first, const MachineInstr &second) const {
    if (first.isDebugInstr() || second.isDebugInstr())
        return true;
    for (const MachineInstr *each : {&first, &second})
        if (each->isCall() || each->isInlineAsm() || each->hasUnmodeledSideEffects() ||
            (each->mayLoadOrStore() && each->hasOrderedMemoryRef()))
            return false;
    return !first.mayAlias(&aliases, second, true) &&
           none_of(first.defs(), [&](const MachineOperand &result) {
               return second.readsRegister(result.getReg());
           });
}

bool Fusion::can_use_next(const MachineInstr &user) const {
    int64_t unit = access_bytes(user.getOpcode());
    return step_forms(user) && step.isImm() && step.getImm() % unit == 0 &&
           user.getOperand(0).getReg() != pointer && user.getOperand(2).getReg() != pointer &&
           isUInt<12>(user.getOperand(3).getImm() - step.getImm() / unit);
}

bool Fusion::can_hoist(const MachineInstr &user, const MachineInstr &access) const {
    return !user.isTerminator() && !user.readsRegister(next) &&
           all_of(make_range(access.getIterator(), user.getIterator()),
                  [&](const MachineInstr &between) { return can_swap(between, user); });
}

bool Fusion::make_last_user(MachineInstr &access, ArrayRef<MachineInstr *> later) {
    MachineBasicBlock &block = *access.getParent();
    if (all_of(later, [&](const MachineInstr *user) {
            return can_use_next(*user) || can_hoist(*user, access);
        })) {
        for (MachineInstr *user : later) {
            if (!can_use_next(*user)) {
                block.splice(access, &block, user);
                continue;
            }
            user->getOperand(1).setReg(next);
            user->getOperand(3).setImm(user->getOperand(3).getImm() -
                                       step.getImm() / access_bytes(user->getOpcode()));
        }
        return true;
    }
    auto end = std::next(later.back()->getIterator());
    if (later.back()->isTerminator() ||
        any_of(make_range(std::next(access.getIterator()), end), [&](const MachineInstr &between) {
            return !can_swap(access, between) ||
                   (!between.isDebugInstr() && between.readsRegister(next));
        }))
        return false;
    block.splice(end, &block, access);
    return true;
}

void Fusion::replace(MachineInstr &access, const MachineOperand &units) {
    const StepForms &forms = *step_forms(access);
    Emitter emit(*access.getParent(), access, access.getDebugLoc());
    MachineOperand stride = units;
    if (units.isImm() && !isInt<8>(units.getImm())) {
        Register reg = values.createVirtualRegister(&Colossus::MainRegClass);
        emit(Colossus::SHORT_CONSTANT, reg).add(units);
        stride = MachineOperand::CreateReg(reg, false);
    }
    Register base = access.getOperand(access.getOperand(1).getReg() == pointer ? 2 : 1).getReg();
    MachineInstrBuilder fused = emit(stride.isImm() ? forms.by_constant : forms.by_register);
    if (access.mayLoad())
        fused.add(access.getOperand(0)).addDef(next);
    else
        fused.addDef(next).add(access.getOperand(0));
    fused.addReg(base).addReg(pointer).add(stride).cloneMemRefs(access);
    for (Register reg : {pointer, next, base})
        if (reg.isVirtual())
            values.clearKillFlags(reg);
    access.eraseFromParent();
    add.eraseFromParent();
}

bool Fusion::run(const MachineDominatorTree &dominators) {
    MachineBasicBlock &block = *add.getParent();
    /* If the old value lived on, it would need a copy, and nothing would be gained. */
    if (!pointer.isVirtual() ||
        any_of(values.use_nodbg_instructions(pointer), [&](const MachineInstr &user) {
            return user.isPHI() || !dominators.dominates(user.getParent(), &block);
        }))
        return false;
    MachineInstr *access = nullptr;
    SmallVector<MachineInstr *, 8> later;
    bool is_next_in_use = false;
    for (MachineInstr &user : make_range(block.getFirstNonPHI(), block.end())) {
        if (user.isDebugInstr() || &user == &add)
            continue;
        is_next_in_use |= user.readsRegister(next);
        if (!user.readsRegister(pointer))
            continue;
        if (!is_next_in_use && step_in_units(user)) {
            access = &user;
            later.clear();
        } else {
            later.push_back(&user);
        }
    }
    if (!access || !make_last_user(*access, later))
        return false;
    replace(*access, *step_in_units(*access));
    return true;
}

/* Elsewhere an offset does as well as a step. */
bool feeds_a_loop(const MachineInstr &add) {
    return any_of(add.getMF()->getRegInfo().use_nodbg_instructions(add.getOperand(0).getReg()),
                  [&](const MachineInstr &user) { return user.isPHI() || user.isCopy(); });
}

} // namespace

void fuse_steps(MachineFunction &function, AAResults &aliases) {
    MachineDominatorTree dominators(function);
    SmallVector<MachineInstr *, 16> sums;
    for (MachineBasicBlock &block : function)
        for (MachineInstr &each : block)
            if (is_contained<unsigned>({Colossus::ADD_mms, Colossus::ADD_mmu, Colossus::ADD_mmm},
                                       each.getOpcode()) &&
                each.getOperand(0).getReg().isVirtual() && feeds_a_loop(each))
                sums.push_back(&each);
    for (MachineInstr *add : sums)
        if (!Fusion(*add, 1, aliases).run(dominators) && add->getOperand(2).isReg())
            Fusion(*add, 2, aliases).run(dominators);
}

} // namespace colossus
