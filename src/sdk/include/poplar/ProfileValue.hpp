// A JSON-like value. It holds std::string, so all of it is inline.
#pragma once

#include <poplar/exceptions.hpp>

#include <cstdint>
#include <map>
#include <ostream>
#include <vector>

namespace poplar {

namespace core {
void printJsonString(std::ostream &out, StringRef text);
void printJsonNumber(std::ostream &out, double number);
} // namespace core

class ProfileValue {
  public:
    using Boolean = bool;
    using Number = double;
    using String = std::string;
    using Vector = std::vector<ProfileValue>;
    using Map = std::map<std::string, ProfileValue>;
    enum class Type { BOOL_, STRING, NUMBER, VECTOR, MAP };

    ProfileValue() = default;
    explicit ProfileValue(bool truth) : kind(Type::BOOL_), number(truth) {}
    template <class T, class = typename std::enable_if<std::is_arithmetic<T>::value>::type>
    ProfileValue(T value)
        : kind(std::is_same<T, bool>::value ? Type::BOOL_ : Type::NUMBER),
          number(static_cast<double>(value)) {}
    ProfileValue(String text)
        : kind(Type::STRING), contents(std::make_shared<String>(std::move(text))) {}
    ProfileValue(const char *text) : ProfileValue(String(text)) {}
    ProfileValue(StringRef text) : ProfileValue(text.cloneAsString()) {}
    ProfileValue(Vector items)
        : kind(Type::VECTOR), contents(std::make_shared<Vector>(std::move(items))) {}
    ProfileValue(Map members)
        : kind(Type::MAP), contents(std::make_shared<Map>(std::move(members))) {}

    Type type() const { return kind; }
    bool asBool() const { return as(Type::BOOL_, "a bool").number != 0; }
    double asDouble() const { return as(Type::NUMBER, "a number").number; }
    std::int64_t asInt() const { return static_cast<std::int64_t>(asDouble()); }
    std::uint64_t asUint() const { return static_cast<std::uint64_t>(asDouble()); }
    const String &asString() const { return as(Type::STRING, "a string").held<String>(); }
    const Vector &asVector() const { return as(Type::VECTOR, "a vector").held<Vector>(); }
    const Map &asMap() const { return as(Type::MAP, "a map").held<Map>(); }

    std::size_t size() const { return kind == Type::MAP ? asMap().size() : asVector().size(); }
    const ProfileValue *getOrNull(StringRef key) const {
        auto found = asMap().find(key);
        return found == asMap().end() ? nullptr : &found->second;
    }
    const ProfileValue &operator[](StringRef key) const {
        if (!getOrNull(key))
            throw missing_profile_data("the profile has no '" + key + "'");
        return *getOrNull(key);
    }
    const ProfileValue &operator[](std::size_t index) const { return asVector().at(index); }

    double sumDouble() const {
        double sum = kind == Type::VECTOR ? 0 : asDouble();
        for (std::size_t i = 0; kind == Type::VECTOR && i < size(); i++)
            sum += asVector()[i].sumDouble();
        return sum;
    }
    std::int64_t sumInt() const { return static_cast<std::int64_t>(sumDouble()); }
    std::uint64_t sumUint() const { return static_cast<std::uint64_t>(sumDouble()); }
    std::vector<std::uint64_t> toUintVector() const {
        std::vector<std::uint64_t> numbers;
        for (const ProfileValue &item : asVector())
            numbers.push_back(item.asUint());
        return numbers;
    }

  private:
    const ProfileValue &as(Type wanted, const char *name) const {
        if (kind != wanted)
            throw type_error(StringRef("the ProfileValue is not ") + name);
        return *this;
    }
    template <class T> const T &held() const { return *static_cast<const T *>(contents.get()); }

    Type kind = Type::NUMBER;
    double number = 0;
    std::shared_ptr<const void> contents;
};

inline void serializeToJSON(std::ostream &out, const ProfileValue &value,
                            bool prettyPrint = false) {
    const char *separator = "", *comma = prettyPrint ? ",\n" : ",";
    switch (value.type()) {
    case ProfileValue::Type::BOOL_: out << (value.asBool() ? "true" : "false"); break;
    case ProfileValue::Type::NUMBER: core::printJsonNumber(out, value.asDouble()); break;
    case ProfileValue::Type::STRING: core::printJsonString(out, value.asString()); break;
    case ProfileValue::Type::VECTOR:
        out << '[';
        for (const ProfileValue &item : value.asVector()) {
            serializeToJSON(out << separator, item, prettyPrint);
            separator = comma;
        }
        out << ']';
        break;
    case ProfileValue::Type::MAP:
        out << '{';
        for (const auto &member : value.asMap()) {
            core::printJsonString(out << separator, member.first);
            serializeToJSON(out << ':', member.second, prettyPrint);
            separator = comma;
        }
        out << '}';
        break;
    }
}

inline std::ostream &operator<<(std::ostream &out, const ProfileValue &value) {
    serializeToJSON(out, value);
    return out;
}

} // namespace poplar
