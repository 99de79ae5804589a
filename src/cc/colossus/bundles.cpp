/* Pairs main and aux instructions, and keeps bundles that are branched to at multiples of 8. */
#include "src/cc/colossus/passes.h"
#include "src/cc/colossus/subtarget.h"
#include "src/cc/colossus/turns.h"

namespace colossus {
namespace {

/* Planning takes the square of a run's length. */
constexpr size_t longest_run = 160;

bool is_repeat(const MachineInstr &instruction) {
    return instruction.getOpcode() == Colossus::RPT_mu ||
           instruction.getOpcode() == Colossus::RPT_uu;
}

/* Makes a bundle of an instruction and one that does nothing. */
void widen(MachineInstr &solo) {
    MachineBasicBlock &block = *solo.getParent();
    if (has(solo, is_aux)) {
        Emitter(block, solo, solo.getDebugLoc())(Colossus::SETZI_mu, Colossus::M14).addImm(0);
        solo.bundleWithPred();
    } else {
        Emitter(block, std::next(MachineBasicBlock::iterator(solo)),
                solo.getDebugLoc())(Colossus::SETZI_au, Colossus::A13)
            .addImm(0);
        solo.bundleWithSucc();
    }
}

class Bundler {
  public:
    Bundler(MachineBasicBlock &block, AAResults &aliases) : block(block), aliases(aliases) {}
    void run();

  private:
    void flush(MachineBasicBlock::iterator end);

    MachineBasicBlock &block;
    AAResults &aliases;
    std::vector<MachineInstr *> pending;
    /* Debugging records follow the instruction that they came after. */
    DenseMap<MachineInstr *, SmallVector<MachineInstr *, 2>> notes;
    MachineInstr *repeat = nullptr; /* whose body this is */
};

void Bundler::flush(MachineBasicBlock::iterator end) {
    std::vector<Turn> turns = plan_turns({pending, aliases, repeat != nullptr});
    /* A branch reads no aux register, and takes effect after its bundle. */
    bool ends_in_branch = end != block.end() && has(*end, can_coissue) &&
                          (end->isBranch() || end->isCall() || end->isReturn());
    MachineInstr *beside_branch = nullptr;
    if (ends_in_branch && !turns.empty() && !turns.back().main) {
        beside_branch = turns.back().aux;
        turns.pop_back();
    }
    for (const Turn &turn : turns) {
        for (MachineInstr *half : {turn.main, turn.aux})
            if (half)
                block.splice(end, &block, half);
        if (turn.main && turn.aux)
            turn.main->bundleWithSucc();
        else if (repeat)
            widen(turn.main ? *turn.main : *turn.aux);
        for (MachineInstr *half : {turn.main, turn.aux})
            for (MachineInstr *note : notes.lookup(half))
                block.splice(end, &block, note);
    }
    if (beside_branch) {
        for (MachineInstr *note : notes.lookup(beside_branch))
            block.splice(end, &block, note);
        block.splice(std::next(end), &block, beside_branch);
        end->bundleWithSucc();
    }
    if (repeat && !turns.empty())
        repeat->getOperand(1).setImm(turns.size() - 1);
    pending.clear();
    notes.clear();
}

void Bundler::run() {
    /* Instructions move as this goes, so it keeps a list of its own. */
    for (MachineInstr *next : to_vector(make_pointer_range(block))) {
        MachineInstr &instruction = *next;
        if (instruction.isKill() || instruction.isImplicitDef()) {
            instruction.eraseFromParent();
        } else if (instruction.isDebugInstr() || instruction.isCFIInstruction()) {
            if (!pending.empty())
                notes[pending.back()].push_back(&instruction);
        } else if (is_movable(instruction)) {
            if (pending.size() >= longest_run && !repeat)
                flush(instruction);
            pending.push_back(&instruction);
        } else {
            flush(instruction);
            repeat = is_repeat(instruction) ? &instruction : nullptr;
            if (repeat)
                widen(instruction);
            if (instruction.getOpcode() == Colossus::REPEAT_END)
                instruction.eraseFromParent();
        }
    }
    flush(block.end());
}

bool starts_with_bundle(MachineBasicBlock &block, MachineBasicBlock::iterator at) {
    at = find_if(make_range(at, block.end()),
                 [](const MachineInstr &each) { return !each.isMetaInstruction(); });
    return at != block.end() && at->isBundledWithSucc() && !is_repeat(*at);
}

bool is_branched_to(const MachineBasicBlock &block) {
    return any_of(block.predecessors(), [&](const MachineBasicBlock *from) {
        return !from->isLayoutSuccessor(&block) ||
               any_of(from->terminators(), [&](const MachineInstr &branch) {
                   return branch.isIndirectBranch() ||
                          any_of(branch.operands(), [&](const MachineOperand &to) {
                              return to.isMBB() && to.getMBB() == &block;
                          });
               });
    });
}

/* A taken branch to a bundle that straddles two 8-byte words costs a turn. Widening an earlier
 * instruction moves the bundle, and costs nothing. */
void align_targets(MachineFunction &function) {
    function.ensureAlignment(Align(8));
    std::optional<bool> is_odd = false;
    MachineInstr *spare =
        nullptr; /* since the last place that had to be even, and no target itself */
    auto make_even = [&](MachineBasicBlock *block) {
        if (is_odd == true && spare)
            widen(*spare);
        else if (is_odd != false && block)
            block->setAlignment(Align(8));
        else if (is_odd != false)
            return;
        is_odd = false;
        spare = nullptr;
    };
    for (MachineBasicBlock &block : function) {
        bool is_target = is_branched_to(block);
        if (is_target && starts_with_bundle(block, block.begin()))
            make_even(&block);
        else if (block.getAlignment() >= 8)
            is_odd = false;
        for (auto at = block.begin(); at != block.end(); ++at) {
            if (at->isMetaInstruction())
                continue;
            bool is_solo = !at->isBundledWithSucc();
            if (is_repeat(*at) || at->isInlineAsm()) {
                is_odd = at->isInlineAsm() ? std::nullopt : std::optional(false);
                spare = nullptr;
            } else if (is_odd && is_solo && at->getOpcode() != Colossus::CALL_INDIRECT) {
                if (has(*at, can_coissue) && !(is_target && *is_odd))
                    spare = &*at;
                is_odd = !*is_odd;
            }
            is_target = at->isCall();
            if (is_target && starts_with_bundle(block, std::next(at)))
                make_even(nullptr);
        }
    }
}

} // namespace

void form_bundles(MachineFunction &function, AAResults &aliases) {
    for (MachineBasicBlock &block : function)
        Bundler(block, aliases).run();
    if (subtarget_of(function).context == Context::worker && !function.getFunction().hasOptSize())
        align_targets(function);
}

} // namespace colossus
