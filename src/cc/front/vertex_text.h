/* Writes a C++ class in the text form of vertex classes (docs/vertices.md). */
#pragma once

#include <string>

#include <llvm/ADT/StringRef.h>

namespace clang {
class CXXRecordDecl;
class NamedDecl;
} // namespace clang

namespace tile {

/* Each string of [[poplar::constraint]] is an annotation of its class, after this. */
inline constexpr llvm::StringLiteral constraint_mark = "poplar::constraint ";

bool is_from_poplar(const clang::NamedDecl &declaration);

/* As the host names it: "ns::Name<unsigned int,true>". */
std::string vertex_name(const clang::CXXRecordDecl &vertex);
std::string entry_symbol(llvm::StringRef name);

/* What stands between the braces. Mistakes become Clang's diagnostics. */
std::string describe_members(const clang::CXXRecordDecl &vertex);

} // namespace tile
