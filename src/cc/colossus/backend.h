/* The Colossus target for LLVM: from a module that has not been optimised to assembly. */
#pragma once

#include <string>

#include "llvm/Passes/OptimizationLevel.h"

namespace llvm {
class Module;
class raw_pwrite_stream;
} // namespace llvm

namespace colossus {

extern const char *const triple, *const data_layout;

struct CodeOptions {
    std::string cpu; /* ipu2 or ipu21 */
    llvm::OptimizationLevel level;
    bool debug_info; /* without it, source lines only serve the messages */
};

/* What a tile cannot run goes to the diagnostic handler of the module's context. Gives false if
 * that is known before code is generated; the handler must note the errors that come later. */
bool compile_module(llvm::Module &module, const CodeOptions &options,
                    llvm::raw_pwrite_stream &assembly);

} // namespace colossus
