// Text as it enters and leaves the libraries. No std::string does, so that programs link whichever
// string ABI they were compiled with.
#pragma once

#include <cstring>
#include <iosfwd>
#include <memory>
#include <string>

namespace poplar {

class StringRef {
  public:
    constexpr StringRef() : first(""), count(0) {}
    constexpr StringRef(const char *data, std::size_t size) : first(data), count(size) {}
    StringRef(const char *text) : first(text ? text : ""), count(std::strlen(first)) {}
    StringRef(const std::string &text) : first(text.c_str()), count(text.size()) {}

    constexpr const char *data() const { return first; }
    constexpr std::size_t size() const { return count; }
    constexpr std::size_t length() const { return count; }
    constexpr bool empty() const { return count == 0; }
    const char *begin() const { return first; }
    const char *end() const { return first + count; }
    const char &operator[](std::size_t index) const { return first[index]; }
    // What the libraries return ends with a zero.
    const char *c_str() const { return first; }
    std::string cloneAsString() const { return std::string(first, count); }
    operator std::string() const { return cloneAsString(); }
    int compare(StringRef other) const;

    friend bool operator==(StringRef a, StringRef b) { return a.compare(b) == 0; }
    friend bool operator!=(StringRef a, StringRef b) { return a.compare(b) != 0; }
    friend bool operator<(StringRef a, StringRef b) { return a.compare(b) < 0; }
    friend std::string operator+(StringRef a, StringRef b) {
        return a.cloneAsString().append(b.first, b.count);
    }
    friend std::ostream &operator<<(std::ostream &out, StringRef text) { return text.print(out); }

  private:
    std::ostream &print(std::ostream &out) const;

    const char *first;
    std::size_t count;
};

namespace core {

// A StringRef that keeps its characters alive.
class Text : public StringRef {
  public:
    Text() = default;
    explicit Text(StringRef text);
    Text &operator=(StringRef text) { return *this = Text(text); }

  private:
    std::shared_ptr<char> characters;
};

} // namespace core
} // namespace poplar
