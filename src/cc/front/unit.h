/* A source file on its way from text to unoptimised LLVM IR. */
#pragma once

#include <functional>
#include <memory>

#include "inputs.h"
#include "request.h"

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace tile {

struct Unit {
    const Request &request;
    llvm::LLVMContext &context;
    llvm::IntrusiveRefCntPtr<Inputs> inputs;
    std::unique_ptr<llvm::MemoryBuffer> source;

    llvm::Module *module = nullptr; /* lasts as long as the process */
    std::string text; /* the preprocessor's output, or assembly to add to the module's */
    /* Turns the mark on an inline assembly statement into "file:line:column". May be empty. */
    std::function<std::string(uint64_t)> locate = nullptr;
};

/* These have shown their diagnostics when they give false. */
bool read_c_family(Unit &unit); /* c_family.cpp */
bool read_ir(Unit &unit);       /* ir.cpp */
bool generate_code(Unit &unit, llvm::raw_pwrite_stream &assembly);

} // namespace tile
