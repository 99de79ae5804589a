#include "src/cc/colossus/turns.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"

#include "src/cc/colossus/subtarget.h"

namespace colossus {
namespace {

/* A supervisor's instruction stalls if it reads a result that is younger than this. */
constexpr unsigned hazard_cycles = 6;

bool is_direct(const MachineInstr &access, unsigned base) {
    return access_bytes(access.getOpcode()) && access.getOperand(1).getReg() == base &&
           access.getOperand(2).getReg() == main_zero;
}

bool is_transfer(const MachineInstr &access) {
    return is_direct(access, worker_base) && access.getOperand(3).getImm() == transfer_word;
}

bool slots_overlap(const MachineInstr &first, const MachineInstr &second) {
    int64_t sizes[] = {access_bytes(first.getOpcode()), access_bytes(second.getOpcode())};
    int64_t starts[] = {first.getOperand(3).getImm() * sizes[0],
                        second.getOperand(3).getImm() * sizes[1]};
    return starts[0] < starts[1] + sizes[1] && starts[1] < starts[0] + sizes[0];
}

/* The whole objects that an access may touch in any pass; none if they are unknown. */
SmallVector<MemoryLocation, 2> objects_of(const MachineInstr &access) {
    if (!access.hasOneMemOperand() || !access.memoperands()[0]->getValue())
        return {};
    const MachineMemOperand &memory = *access.memoperands()[0];
    AAMDNodes facts = memory.getAAInfo();
    /* A scope that opens inside the loop says nothing about other passes. */
    const BasicBlock *source = access.getParent()->getBasicBlock();
    if (!source ||
        any_of(*source, [](const Instruction &each) { return isa<NoAliasScopeDeclInst>(each); }))
        facts.Scope = facts.NoAlias = nullptr;
    SmallVector<const Value *, 2> objects;
    getUnderlyingObjects(memory.getValue(), objects, nullptr, 12);
    SmallVector<MemoryLocation, 2> places;
    for (const Value *object : objects)
        places.push_back(MemoryLocation::getBeforeOrAfter(object, facts));
    return places;
}

bool objects_overlap(const MachineInstr &first, const MachineInstr &second, AAResults &aliases) {
    SmallVector<MemoryLocation, 2> ours = objects_of(first), theirs = objects_of(second);
    for (const MemoryLocation &one : ours)
        for (const MemoryLocation &other : theirs)
            if (!aliases.isNoAlias(one, other))
                return true;
    /* Without the aliases of LLVM's IR, only a spill slot can be told from an object. */
    return (ours.empty() || theirs.empty()) && first.mayAlias(nullptr, second, false);
}

bool share_memory(const MachineInstr &first, const MachineInstr &second, const Run &run) {
    if (!first.mayLoadOrStore() || !second.mayLoadOrStore())
        return false;
    if (is_transfer(first) || is_transfer(second))
        return is_transfer(first) && is_transfer(second);
    if (first.hasOrderedMemoryRef() && second.hasOrderedMemoryRef())
        return true;
    if (!first.mayStore() && !second.mayStore())
        return false;
    if (is_direct(first, stack_pointer) && is_direct(second, stack_pointer))
        return slots_overlap(first, second);
    return run.mixes_passes ? objects_overlap(first, second, run.aliases)
                            : first.mayAlias(&run.aliases, second, true);
}

/* A bit for each register. Implicit operands only tell what is live, and do not count. */
struct Effects {
    uint64_t reads = 0, writes = 0;
};

Effects effects_of(const MachineInstr &instruction) {
    const TargetRegisterInfo &registers = *instruction.getMF()->getSubtarget().getRegisterInfo();
    Effects effects;
    for (const MachineOperand &operand : instruction.explicit_operands())
        if (operand.isReg())
            for (MCRegUnitIterator unit(operand.getReg(), &registers); unit.isValid(); ++unit)
                (operand.isDef() ? effects.writes : effects.reads) |= uint64_t{1} << *unit;
    return effects;
}

struct Item {
    struct Need {
        unsigned item, distance; /* in turns: 0 allows the same bundle */
        bool is_value;
    };
    SmallVector<Need, 4> needs;
    unsigned height = 0; /* the turns that must follow */
    int turn = -1;
};

std::vector<Item> find_dependences(const Run &run, bool has_hazards) {
    ArrayRef<MachineInstr *> all = run.instructions;
    std::vector<Effects> effects;
    std::vector<Item> items(all.size());
    for (unsigned later = 0; later < all.size(); later++) {
        effects.push_back(effects_of(*all[later]));
        for (unsigned earlier = 0; earlier < later; earlier++) {
            bool is_value = effects[earlier].writes & effects[later].reads;
            /* Accesses can reach the top of the frame while $sp is moving. */
            bool moves_stack =
                (all[earlier]->definesRegister(stack_pointer) && all[later]->mayLoadOrStore()) ||
                (all[later]->definesRegister(stack_pointer) && all[earlier]->mayLoadOrStore());
            if (is_value || moves_stack || effects[earlier].writes & effects[later].writes ||
                (all[earlier]->hasUnmodeledSideEffects() &&
                 all[later]->hasUnmodeledSideEffects()) ||
                share_memory(*all[earlier], *all[later], run))
                items[later].needs.push_back({earlier, 1, is_value});
            else if (effects[earlier].reads & effects[later].writes)
                items[later].needs.push_back({earlier, 0, false});
        }
    }
    for (const Item &item : reverse(items))
        for (const Item::Need &need : item.needs)
            items[need.item].height = std::max(
                items[need.item].height,
                item.height + (has_hazards && need.is_value ? hazard_cycles : need.distance));
    return items;
}

/* The most urgent item that can issue now, and passes the test; -1 if there is none. */
int pick(const std::vector<Item> &items, int now, function_ref<bool(unsigned)> is_wanted) {
    int best = -1;
    for (unsigned index = 0; index < items.size(); index++) {
        const Item &item = items[index];
        if (item.turn < 0 && (best < 0 || item.height > items[best].height) && is_wanted(index) &&
            all_of(item.needs, [&](const Item::Need &need) {
                return items[need.item].turn >= 0 &&
                       items[need.item].turn + static_cast<int>(need.distance) <= now;
            }))
            best = index;
    }
    return best;
}

} // namespace

bool is_movable(const MachineInstr &instruction) {
    return has(instruction, can_coissue) && !has(instruction, is_system);
}

std::vector<Turn> plan_turns(const Run &run) {
    if (run.instructions.empty())
        return {};
    bool has_hazards = subtarget_of(*run.instructions[0]->getMF()).context == Context::supervisor;
    std::vector<Item> items = find_dependences(run, has_hazards);
    std::vector<Turn> turns;
    int now = 0;
    for (size_t left = items.size(); left; now++) {
        Turn &turn = turns.emplace_back();
        auto slot = [&](unsigned index) -> MachineInstr *& {
            return has(*run.instructions[index], is_aux) ? turn.aux : turn.main;
        };
        auto would_stall = [&](unsigned index) {
            return has_hazards && any_of(items[index].needs, [&](const Item::Need &need) {
                       return need.is_value &&
                              items[need.item].turn + static_cast<int>(hazard_cycles) > now;
                   });
        };
        for (;;) {
            int index =
                pick(items, now, [&](unsigned each) { return !slot(each) && !would_stall(each); });
            if (index < 0 && !turn.main && !turn.aux) {
                now += hazard_cycles;
                continue;
            }
            if (index < 0)
                break;
            slot(index) = run.instructions[index];
            items[index].turn = now;
            left--;
        }
    }
    return turns;
}

} // namespace colossus
