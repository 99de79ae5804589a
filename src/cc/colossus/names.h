/* The names of registers and instructions, and the conventions that the whole target shares. */
#pragma once

#include <cstdint>

#include "llvm/IR/Function.h"

#define GET_REGINFO_ENUM
#include "register-info.inc"
#define GET_INSTRINFO_ENUM
#include "instr-info.inc"

namespace colossus {
using namespace llvm;

constexpr unsigned base_pointer = Colossus::M8, frame_pointer = Colossus::M9;
constexpr unsigned link_register = Colossus::M10, stack_pointer = Colossus::M11;
constexpr unsigned worker_base = Colossus::M12, vertex_base = Colossus::M13;
constexpr unsigned main_zero = Colossus::M15, aux_zero = Colossus::A15;

/* The word of a worker's scratch space by which values pass from $m to $a registers. Assembly
 * kernels use that space from its start, and an overflowing neighbour would reach its end. */
constexpr int transfer_word = 32;

/* Where a function can run. Code for `both` keeps to what the two contexts have in common. */
enum class Context { worker, supervisor, both };

Context context_of(const Function &function);

/* A worker starts here: nothing is saved, and it exits where another function would return. */
inline bool is_entry(const Function &function) { return function.hasFnAttribute("colossus-entry"); }

/* Reports a fault of the program, with its place in the source. */
void refuse(const Function &function, const DebugLoc &place, const Twine &cause);

} // namespace colossus
