// Tables that turn the text of options into a program's variables.
#pragma once

#include <poplar/StringRef.hpp>
#include <poplar/exceptions.hpp>

#include <functional>
#include <limits>
#include <map>
#include <sstream>
#include <vector>
#if __cplusplus >= 201703L
#include <optional>
#endif

namespace poplibs {
namespace parse {
namespace detail {

template <class T> T number(poplar::StringRef text, bool isHexadecimal, const char *expected) {
    std::istringstream in(text.cloneAsString());
    T value{};
    char surplus = 0;
    if (!(in >> (isHexadecimal ? std::hex : std::dec) >> value) || in >> surplus)
        throw poplar::invalid_option(std::string("it must be ") + expected);
    return value;
}

struct Range {
    double least, most;
    bool hasLeast, hasMost;

    double checked(double value) const {
        if ((hasLeast ? value >= least : value > least) && (hasMost ? value <= most : value < most))
            return value;
        std::ostringstream message;
        message << "it must lie in " << (hasLeast ? '[' : '(') << least << ", " << most
                << (hasMost ? ']' : ')');
        throw poplar::invalid_option(message.str());
    }
};

} // namespace detail

// Decimal, or hexadecimal after 0x.
template <class T> T asInteger(poplar::StringRef text) {
    std::string digits = text;
    if (!std::numeric_limits<T>::is_signed && digits.find('-') != std::string::npos)
        throw poplar::invalid_option("it must not be negative");
    return detail::number<T>(text, digits.find("0x") != std::string::npos, "a whole number");
}

template <class T> T asFloatingPoint(poplar::StringRef text) {
    return detail::number<T>(text, false, "a number");
}

template <class T> std::string describeEnumValues(const std::map<std::string, T> &choices) {
    std::string names;
    for (const auto &choice : choices)
        names += (names.empty() ? "'" : ", '") + choice.first + "'";
    return "[" + names + "]";
}

template <class T> T asEnum(poplar::StringRef text, const std::map<std::string, T> &choices) {
    if (!choices.count(text))
        throw poplar::invalid_option("it must be one of " + describeEnumValues(choices));
    return choices.at(text);
}

inline bool asBool(poplar::StringRef text) {
    return asEnum<bool>(text, {{"false", false}, {"true", true}});
}

} // namespace parse

// Takes the value of one option. It refers to the variable that it sets.
class OptionHandler {
    using Text = poplar::StringRef;
    using Limits = std::numeric_limits<double>;

  public:
    template <class Action, class = decltype(std::declval<Action &>()(Text()))>
    OptionHandler(Action action) : take(std::move(action)) {}
    void parseValue(Text value) const { take(value); }

    template <class T, class Choices = std::map<std::string, T>>
    static OptionHandler createWithEnum(T &output, const Choices &choices) {
        return [&output, choices](Text text) { output = parse::asEnum(text, choices); };
    }
    template <class T> static OptionHandler createWithInteger(T &output) {
        using Read =
            typename std::conditional<std::is_integral<T>::value && (sizeof(T) > 1), T, int>::type;
        return [&output](Text text) { output = parse::asInteger<Read>(text); };
    }
    template <class T> static OptionHandler createWithBool(T &output) {
        return [&output](Text text) { output = static_cast<T>(parse::asBool(text)); };
    }
    template <class T>
    static OptionHandler createWithDouble(T &output, double least = Limits::lowest(),
                                          bool includesLeast = true, double most = Limits::max(),
                                          bool includesMost = true) {
        parse::detail::Range range{least, most, includesLeast, includesMost};
        return [&output, range](Text text) {
            output = range.checked(parse::asFloatingPoint<double>(text));
        };
    }
    static OptionHandler createWithString(std::string &output) {
        return [&output](Text text) { output = text.cloneAsString(); };
    }
    // Appends numbers that commas separate.
    template <class T> static OptionHandler createWithList(std::vector<T> &output) {
        return [&output](Text text) {
            std::istringstream list(text.cloneAsString());
            std::string item;
            while (std::getline(list, item, ','))
                output.push_back(parse::asInteger<T>(item));
        };
    }

  private:
    std::function<void(Text)> take;
};

class OptionSpec {
    using Table = std::map<std::string, OptionHandler>;

  public:
    OptionSpec(std::initializer_list<Table::value_type> rows) : table(rows) {}

    void parse(poplar::StringRef option, poplar::StringRef value,
               bool ignoreUnknown = false) const {
        bool isKnown = table.count(option) != 0;
        if (!isKnown && !ignoreUnknown)
            throw poplar::invalid_option("there is no option '" + option + "'; there are " +
                                         parse::describeEnumValues(table));
        try {
            if (isKnown)
                table.at(option).parseValue(value);
        } catch (const poplar::invalid_option &why) {
            throw poplar::invalid_option("the option '" + option + "' cannot be '" + value +
                                         "': " + why.what());
        }
    }

  private:
    Table table;
};

#if __cplusplus >= 201703L
// Takes the bounds of createWithDouble.
template <class T, class... Bounds>
OptionHandler createOptionalDoubleHandler(std::optional<T> &output, Bounds... bounds) {
    return OptionHandler::createWithDouble(output, bounds...);
}

// The value "none" empties the output.
template <class T, class Choices = std::map<std::string, T>>
OptionHandler createOptionalEnumHandler(std::optional<T> &output, const Choices &choices) {
    std::map<std::string, std::optional<T>> all(choices.begin(), choices.end());
    all["none"] = std::nullopt;
    return OptionHandler::createWithEnum(output, all);
}
#endif

} // namespace poplibs
