/* Finds a file's vertex classes, describes their fields and gives each its entry point. */
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace clang {
class ASTConsumer;
class CodeGenerator;
class Preprocessor;
} // namespace clang
namespace llvm {
class Module;
}

namespace tile {

struct Vertex {
    std::string description; /* as docs/vertices.md defines it */
    std::string entry;
    bool is_supervisor = false;
    /* Mangled names, or empty: of the function that becomes the entry, and of `compute`. */
    std::string runner, compute;
};
using Vertices = std::vector<Vertex>;

/* The consumer must come before the generator, which may be null. */
std::unique_ptr<clang::ASTConsumer> find_vertices(clang::Preprocessor &preprocessor,
                                                  clang::CodeGenerator *generator,
                                                  Vertices &vertices);

/* Assembly for the section that declares the classes. */
std::string declare_vertices(const Vertices &vertices);
void export_vertices(const Vertices &vertices, llvm::Module &module);

} // namespace tile
