/* Orders a straight run of instructions into as few turns as it can, after register allocation. */
#pragma once

#include <vector>

#include "src/cc/colossus/instructions.h"

namespace colossus {

/* Both halves read before either writes. One may be null. */
struct Turn {
    MachineInstr *main = nullptr, *aux = nullptr;
};

struct Run {
    ArrayRef<MachineInstr *> instructions;
    AAResults &aliases;
    bool mixes_passes; /* of a loop, so that one pointer may stand for two addresses */
};

/* Whether the instruction may be part of a run. */
bool is_movable(const MachineInstr &instruction);

std::vector<Turn> plan_turns(const Run &run);

} // namespace colossus
