#include "inputs.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CRC.h>
#include <llvm/Support/MemoryBuffer.h>

using namespace llvm;

namespace tile {

ErrorOr<vfs::Status> Inputs::status(const Twine &path) {
    ErrorOr<vfs::Status> found = ProxyFileSystem::status(path);
    answers.emplace(path.str(), found ? "+" : "-");
    return found;
}

ErrorOr<std::unique_ptr<vfs::File>> Inputs::openFileForRead(const Twine &path) {
    /* A device or a pipe might never end. */
    ErrorOr<vfs::Status> found = status(path);
    if (found && !found->isRegularFile() && !found->isDirectory())
        return std::make_error_code(std::errc::operation_not_supported);
    if (found && found->isRegularFile())
        if (auto contents = MemoryBuffer::getFile(path))
            answers[path.str()] = utohexstr(crc32(arrayRefFromStringRef((*contents)->getBuffer())));
    return ProxyFileSystem::openFileForRead(path);
}

void Inputs::print(raw_ostream &out) const {
    for (const auto &[path, answer] : answers)
        out << answer << ' ' << path << '\0';
}

} // namespace tile
