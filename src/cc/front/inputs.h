/* The host's file system, with a record of every path that is tried. The library keeps a result
 * for as long as they all give the same answer, so a new header that hides an old one counts too.
 */
#pragma once

#include <map>

#include <llvm/Support/VirtualFileSystem.h>

namespace tile {

class Inputs : public llvm::vfs::ProxyFileSystem {
  public:
    Inputs() : ProxyFileSystem(llvm::vfs::getRealFileSystem()) {}

    llvm::ErrorOr<llvm::vfs::Status> status(const llvm::Twine &path) override;
    llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>>
    openFileForRead(const llvm::Twine &path) override;

    /* In the form that src/toolchain/compiler/cache.h describes. */
    void print(llvm::raw_ostream &out) const;

  private:
    std::map<std::string, std::string> answers;
};

} // namespace tile
