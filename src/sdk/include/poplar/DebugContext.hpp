// Debug names. Each class here comes down to a path, such as "layer1/matmul", which names variables
// and the steps of a trace.
#pragma once

#include <poplar/ProfileValue.hpp>

namespace poplar {

using DebugId = std::uint64_t;
enum class DebugSerializationFormat { JSON, CBOR };

class SourceLocation {
  public:
    constexpr SourceLocation() : SourceLocation("", "", 0) {}
    constexpr SourceLocation(const char *functionName, const char *fileName, unsigned lineNumber)
        : function(functionName), file(fileName), line(lineNumber) {}
    static SourceLocation Current(const char *functionName = __builtin_FUNCTION(),
                                  const char *fileName = __builtin_FILE(),
                                  unsigned lineNumber = __builtin_LINE()) {
        return {functionName, fileName, lineNumber};
    }
    const char *getFunctionName() const { return function; }
    const char *getFileName() const { return file; }
    unsigned getLineNumber() const { return line; }
    bool isValid() const { return line != 0; }

  private:
    const char *function, *file;
    unsigned line;
};

namespace core {

class DebugPath {
  public:
    std::string getPathName() const { return text; }
    const Text &path() const { return text; }

  protected:
    DebugPath() = default;
    DebugPath(StringRef parent, StringRef name);
    DebugPath(const DebugPath &parent, StringRef name);

  private:
    Text text;
};

} // namespace core

class DebugContext;

class DebugInfo : public core::DebugPath {
  public:
    DebugInfo(const DebugContext &context, StringRef layer);
    DebugInfo(const DebugInfo &) = delete;
    DebugInfo &operator=(const DebugInfo &) = delete;
    virtual ~DebugInfo() = default;

    DebugId getId() const { return id; }
    // Values and streamers only feed Graphcore's graph analyser, and are dropped.
    bool setValue(StringRef, const ProfileValue &) { return true; }
    static void initializeStreamer(StringRef,
                                   DebugSerializationFormat = DebugSerializationFormat::CBOR) {}
    static void closeStreamer() {}

  private:
    DebugId id;
};

class DebugNameAndId : public core::DebugPath {
  public:
    DebugNameAndId() = default;
    DebugNameAndId(const char *name) : DebugPath(StringRef(), name) {}
    DebugNameAndId(const std::string &name, DebugId = 0, StringRef parentPath = {})
        : DebugPath(parentPath, name) {}
    DebugNameAndId(const DebugInfo &parent, StringRef name = {}) : DebugPath(parent, name) {}
    DebugNameAndId(const DebugNameAndId &parent, StringRef name) : DebugPath(parent, name) {}
};

class DebugContext : public core::DebugPath {
  public:
    DebugContext(SourceLocation = {}) {}
    DebugContext(const char *name, SourceLocation = {}) : DebugPath(StringRef(), name) {}
    DebugContext(StringRef name, SourceLocation = {}) : DebugPath(StringRef(), name) {}
    DebugContext(const std::string &name, SourceLocation = {}) : DebugPath(StringRef(), name) {}
    DebugContext(const DebugInfo &parent, StringRef name = {}, SourceLocation = {})
        : DebugPath(parent, name) {}
    DebugContext(const DebugNameAndId &parent, StringRef name = {}, SourceLocation = {})
        : DebugPath(parent, name) {}
    DebugContext(const DebugContext &parent, StringRef name, SourceLocation = {})
        : DebugPath(parent, name) {}
    DebugContext(const DebugContext &other, SourceLocation) : DebugPath(other) {}
};

std::ostream &operator<<(std::ostream &out, const DebugNameAndId &name);
std::ostream &operator<<(std::ostream &out, const DebugContext &context);

} // namespace poplar
