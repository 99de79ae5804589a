/* Ties the parts of the target together, and lists the passes that generate code. */
#pragma once

#include <memory>

#include "src/cc/colossus/backend.h"

namespace llvm {
class TargetMachine;
}

namespace colossus {

std::unique_ptr<llvm::TargetMachine> create_target_machine(const CodeOptions &options);

} // namespace colossus
