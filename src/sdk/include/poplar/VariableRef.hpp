#pragma once

#include <poplar/Interval.hpp>

namespace poplar {

// A variable of a graph, by its number.
struct VariableRef {
    VariableRef() = default;
    explicit VariableRef(unsigned number) : id(number) {}
    std::size_t hash() const { return id; }

    friend bool operator==(VariableRef a, VariableRef b) { return a.id == b.id; }
    friend bool operator!=(VariableRef a, VariableRef b) { return a.id != b.id; }
    friend bool operator<(VariableRef a, VariableRef b) { return a.id < b.id; }

    unsigned id = 0;
};

struct VariableInterval {
    VariableInterval() = default;
    VariableInterval(VariableRef variable, Interval elements) : var(variable), interval(elements) {}

    friend bool operator==(const VariableInterval &a, const VariableInterval &b) {
        return a.var == b.var && a.interval == b.interval;
    }
    friend bool operator!=(const VariableInterval &a, const VariableInterval &b) {
        return !(a == b);
    }
    friend bool operator<(const VariableInterval &a, const VariableInterval &b) {
        return a.var != b.var ? a.var < b.var : a.interval < b.interval;
    }

    VariableRef var;
    Interval interval;
};

} // namespace poplar

namespace std {
template <> struct hash<poplar::VariableRef> {
    size_t operator()(const poplar::VariableRef &variable) const { return variable.hash(); }
};
} // namespace std
