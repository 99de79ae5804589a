/* What Clang must know of a tile: its types, macros and registers. */
#pragma once

#include "request.h"

namespace clang {
class TargetInfo;
}

namespace tile {

/* Clang picks a calling convention by the triple, and for this one it picks the tile's. */
inline constexpr char stand_in_triple[] = "tcele-unknown-unknown-elf";

/* Only Clang can give a target its options, so ours starts as a copy of the stand-in's. */
clang::TargetInfo *create_tile_target(const clang::TargetInfo &stand_in, const Request &request);

} // namespace tile
