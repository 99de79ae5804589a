/* The target's own nodes in LLVM's selection graph, and a short way to make nodes. */
#pragma once

#include "llvm/CodeGen/SelectionDAG.h"

#include "src/cc/colossus/names.h"

namespace colossus {

enum Node : unsigned {
    CALL = ISD::BUILTIN_OP_END,
    TAIL_CALL,
    RETURN,
    EXIT,
    EXIT_TRUE,
    BRANCH_IF_ZERO,
    BRANCH_UNLESS_ZERO,
    BRANCH_IF_NEGATIVE,
    BRANCH_UNLESS_NEGATIVE,
    CHOOSE, /* the second operand if the first is not zero, else the third */
    ADDRESS_OF,

    /* On the bits of aux registers, whatever their type. A mask has all ones in a lane that holds.
     */
    FLOAT_AND,
    FLOAT_ANDC,
    FLOAT_OR,
    FLOAT_NOT,
    MASK_EQ,
    MASK_NE,
    MASK_LT,
    MASK_LE,

    /* Conversions whose integer is in an aux register, and so has the type of a float. */
    TO_SIGNED,
    TO_UNSIGNED,
    FROM_SIGNED,
    FROM_UNSIGNED,

    /* These stay within one register file. */
    SPLAT,
    RETYPE, /* the same register as another type, which may be narrower or wider */
    WORD,   /* word 0 or 1 of a pair */
    PAIR,
    HALVES, /* a word from a half of each of two: the operands are both words and both indices */
};

inline bool in_aux(EVT type) { return type.isFloatingPoint(); }

/* Makes nodes at the place of an operation. */
struct Nodes {
    SelectionDAG &graph;
    SDLoc place;

    Nodes(SelectionDAG &graph, SDValue operation) : graph(graph), place(operation) {}
    Nodes(SelectionDAG &graph, const SDLoc &place) : graph(graph), place(place) {}

    template <typename... Values>
    SDValue operator()(unsigned opcode, EVT type, Values... operands) const {
        return graph.getNode(opcode, place, type, ArrayRef<SDValue>{operands...});
    }
    /* With the type of the first operand. */
    template <typename... Values>
    SDValue operator()(unsigned opcode, SDValue first, Values... operands) const {
        return (*this)(opcode, first.getValueType(), first, operands...);
    }
    SDValue integer(int64_t value) const {
        return graph.getConstant(static_cast<uint32_t>(value), place, MVT::i32);
    }
    SDValue immediate(int64_t value) const {
        return graph.getTargetConstant(static_cast<uint32_t>(value), place, MVT::i32);
    }

    /* The same bits as another type, in whichever file that needs. */
    SDValue retype(EVT type, SDValue value) const;
    /* An aux value with these bits in each of its words. */
    SDValue float_bits(EVT type, uint32_t bits) const;
    SDValue word(EVT type, SDValue pair, unsigned index) const;
    SDValue halves(EVT type, SDValue low, unsigned low_index, SDValue high,
                   unsigned high_index) const;
};

/* The type of a word of a vector. */
MVT word_type(EVT type);

/* Each gives null to leave the operation to LLVM, or the operation itself if it can be selected. */

/* lower_conditions.cpp */
SDValue lower_comparison(SDValue operation, const Nodes &make);
SDValue lower_branch(SDValue operation, const Nodes &make);
SDValue lower_select(SDValue operation, const Nodes &make);
SDValue lower_vector_select(SDValue operation, const Nodes &make);

/* lower_vectors.cpp */
SDValue lower_bitcast(SDValue operation, const Nodes &make);
SDValue lower_build_vector(SDValue operation, const Nodes &make);
SDValue lower_extract(SDValue operation, const Nodes &make);
SDValue lower_insert(SDValue operation, const Nodes &make);
SDValue lower_by_words(SDValue operation, const Nodes &make);
SDValue simplify_parts(SDValue operation, const Nodes &make);
SDValue keep_logic_in_aux(SDValue operation, const Nodes &make);

/* lower_memory.cpp */
SDValue lower_load(SDValue operation, const Nodes &make);
SDValue lower_store(SDValue operation, const Nodes &make);
void expand_narrow_store(MachineInstr &store);

} // namespace colossus
