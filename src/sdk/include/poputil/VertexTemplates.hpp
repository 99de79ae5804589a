// The name of an instance of a vertex template, such as "Fill<float,true>".
#pragma once

#include <poplar/Type.hpp>

namespace poputil {

// Specialise this for an enumeration of your own.
template <class T> struct VertexTemplateToString {
    static std::string to_string(const T &value) { return std::to_string(value); }
};

namespace spelling {

inline std::string of(const std::string &text) { return text; }
inline std::string of(const char *text) { return text; }
inline std::string of(poplar::StringRef text) { return text; }
inline std::string of(const poplar::Type &type) { return type.toString(); }
inline std::string of(bool truth) { return truth ? "true" : "false"; }
template <class T> std::string of(const T &value) {
    return VertexTemplateToString<T>::to_string(value);
}

} // namespace spelling

template <class... Arguments>
std::string templateVertex(const std::string &name, const Arguments &...arguments) {
    std::string list;
    for (const std::string &argument :
         std::initializer_list<std::string>{spelling::of(arguments)...})
        list += (list.empty() ? "<" : ",") + argument;
    return list.empty() ? name : name + list + ">";
}

} // namespace poputil
