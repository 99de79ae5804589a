/* Comparisons, and the branches and selections that use them. */
#include "src/cc/colossus/nodes.h"

namespace colossus {
namespace {

/* The condition holds where the value is not zero, or where it is zero if the test is inverted. */
struct Test {
    SDValue value;
    bool is_inverted;
};

ISD::CondCode condition_of(SDValue comparison) {
    return cast<CondCodeSDNode>(comparison.getOperand(2))->get();
}

bool compares_floats(SDValue condition) {
    return condition.getOpcode() == ISD::SETCC && in_aux(condition.getOperand(0).getValueType());
}

/* Gives a mask of the operands' type. */
Test compare_floats(SDValue comparison, const Nodes &make) {
    SDValue s = comparison.getOperand(0), t = comparison.getOperand(1);
    ISD::CondCode condition = condition_of(comparison);
    switch (condition) {
    case ISD::SETEQ:
    case ISD::SETOEQ: return {make(MASK_EQ, s, t), false};
    case ISD::SETNE:
    case ISD::SETUNE: return {make(MASK_NE, s, t), false};
    case ISD::SETLT:
    case ISD::SETOLT:
    case ISD::SETUGE: return {make(MASK_LT, s, t), condition == ISD::SETUGE};
    case ISD::SETLE:
    case ISD::SETOLE:
    case ISD::SETUGT: return {make(MASK_LE, s, t), condition == ISD::SETUGT};
    case ISD::SETGT:
    case ISD::SETOGT:
    case ISD::SETULE: return {make(MASK_LT, t, s), condition == ISD::SETULE};
    case ISD::SETGE:
    case ISD::SETOGE:
    case ISD::SETULT: return {make(MASK_LE, t, s), condition == ISD::SETULT};
    case ISD::SETONE:
    case ISD::SETUEQ:
        return {make(FLOAT_OR, make(MASK_LT, s, t), make(MASK_LT, t, s)), condition == ISD::SETUEQ};
    default: {
        SDValue unordered = make(MASK_NE, s, s);
        if (s != t && !make.graph.isKnownNeverNaN(t))
            unordered = make(FLOAT_OR, unordered, make(MASK_NE, t, t));
        return {unordered, condition == ISD::SETO};
    }
    }
}

/* The mask of a scalar comparison, in every lane of a type. */
SDValue spread_mask(EVT type, SDValue mask, const Nodes &make) {
    if (mask.getValueType() == MVT::f16 && type != MVT::f16)
        mask = make.halves(MVT::f32, mask, 0, mask, 0);
    return type.getSizeInBits() == 64 ? make(PAIR, type, mask, mask) : make.retype(type, mask);
}

Test compare_integers(SDValue s, SDValue t, ISD::CondCode condition, const Nodes &make) {
    auto *constant = dyn_cast<ConstantSDNode>(t);
    auto compare = [&](SDValue first, SDValue second, unsigned opcode) {
        return SDValue(make.graph.getMachineNode(opcode, make.place, MVT::i32, first, second), 0);
    };
    if (ISD::isIntEqualitySetCC(condition)) {
        if (isNullConstant(t))
            return {s, condition == ISD::SETEQ};
        if (constant && isInt<16>(constant->getSExtValue()))
            return {compare(s, make.immediate(constant->getSExtValue()), Colossus::CMPEQ_mms),
                    condition == ISD::SETNE};
        return {compare(s, t, Colossus::CMPEQ_mmm), condition == ISD::SETNE};
    }
    bool is_signed = ISD::isSignedIntSetCC(condition);
    bool is_at_least = condition == ISD::SETGE || condition == ISD::SETUGE;
    bool is_above = condition == ISD::SETGT || condition == ISD::SETUGT;
    bool is_at_most = condition == ISD::SETLE || condition == ISD::SETULE;
    if (constant) {
        int64_t limit = (is_signed ? constant->getSExtValue() : constant->getZExtValue()) +
                        (is_above || is_at_most);
        if (is_signed ? isInt<16>(limit) : isUInt<16>(limit))
            return {compare(s, make.immediate(limit),
                            is_signed ? Colossus::CMPSLT_mms : Colossus::CMPULT_mmu),
                    is_above || is_at_least};
    }
    if (is_above || is_at_most)
        std::swap(s, t);
    return {compare(s, t, is_signed ? Colossus::CMPSLT_mmm : Colossus::CMPULT_mmm),
            is_at_least || is_at_most};
}

Test integer_test(SDValue condition, const Nodes &make) {
    if (compares_floats(condition)) {
        Test test = compare_floats(condition, make);
        return {make.retype(MVT::i32, spread_mask(MVT::f32, test.value, make)), test.is_inverted};
    }
    if (condition.getOpcode() == ISD::SETCC)
        return compare_integers(condition.getOperand(0), condition.getOperand(1),
                                condition_of(condition), make);
    if (condition.getOpcode() == ISD::XOR && isOneConstant(condition.getOperand(1))) {
        Test test = integer_test(condition.getOperand(0), make);
        return {test.value, !test.is_inverted};
    }
    return {condition, false};
}

bool is_zero(SDValue value) {
    return isNullFPConstant(value) || ISD::isBuildVectorAllZeros(value.getNode());
}

SDValue blend(Test mask, SDValue chosen, SDValue otherwise, const Nodes &make) {
    if (mask.is_inverted)
        std::swap(chosen, otherwise);
    SDValue kept = make(FLOAT_AND, chosen, mask.value);
    SDValue rest = make(FLOAT_ANDC, otherwise, mask.value);
    if (is_zero(otherwise))
        return kept;
    return is_zero(chosen) ? rest : make(FLOAT_OR, kept, rest);
}

} // namespace

SDValue lower_comparison(SDValue operation, const Nodes &make) {
    if (!compares_floats(operation))
        return {};
    Test test = compare_floats(operation, make);
    SDValue mask = test.is_inverted ? make(FLOAT_NOT, test.value) : test.value;
    EVT type = operation.getValueType();
    if (type.isVector())
        return make.graph.getSExtOrTrunc(
            make.retype(mask.getValueType().changeVectorElementTypeToInteger(), mask), make.place,
            type);
    return make(ISD::AND, make.retype(MVT::i32, mask), make.integer(1));
}

SDValue lower_branch(SDValue operation, const Nodes &make) {
    SDValue chain = operation.getOperand(0), condition = operation.getOperand(1);
    SDValue target = operation.getOperand(2);
    if (condition.getOpcode() == ISD::SETCC && !compares_floats(condition)) {
        SDValue value = condition.getOperand(0), limit = condition.getOperand(1);
        ISD::CondCode relation = condition_of(condition);
        if ((relation == ISD::SETLT && isNullConstant(limit)) ||
            (relation == ISD::SETLE && isAllOnesConstant(limit)))
            return make(BRANCH_IF_NEGATIVE, chain, value, target);
        if ((relation == ISD::SETGE && isNullConstant(limit)) ||
            (relation == ISD::SETGT && isAllOnesConstant(limit)))
            return make(BRANCH_UNLESS_NEGATIVE, chain, value, target);
    }
    Test test = integer_test(condition, make);
    return make(test.is_inverted ? BRANCH_IF_ZERO : BRANCH_UNLESS_ZERO, chain, test.value, target);
}

SDValue lower_select(SDValue operation, const Nodes &make) {
    EVT type = operation.getValueType();
    SDValue condition = operation.getOperand(0);
    SDValue chosen = operation.getOperand(1), otherwise = operation.getOperand(2);
    if (in_aux(type) && compares_floats(condition)) {
        Test test = compare_floats(condition, make);
        return blend({spread_mask(type, test.value, make), test.is_inverted}, chosen, otherwise,
                     make);
    }
    Test test = integer_test(condition, make);
    if (test.is_inverted)
        std::swap(chosen, otherwise);
    if (in_aux(type) || type.getSizeInBits() == 32)
        return make(CHOOSE, type, test.value, chosen, otherwise);
    auto choose_word = [&](unsigned index) {
        return make(CHOOSE, MVT::i32, test.value, make.word(MVT::i32, chosen, index),
                    make.word(MVT::i32, otherwise, index));
    };
    return make(PAIR, type, choose_word(0), choose_word(1));
}

SDValue lower_vector_select(SDValue operation, const Nodes &make) {
    EVT type = operation.getValueType();
    SDValue condition = operation.getOperand(0);
    Test mask;
    if (compares_floats(condition) && condition.getOperand(0).getValueType() == type)
        mask = compare_floats(condition, make);
    else if (condition.getValueSizeInBits() == type.getSizeInBits())
        mask = {make.retype(type, condition), false};
    else
        return {};
    return blend(mask, operation.getOperand(1), operation.getOperand(2), make);
}

} // namespace colossus
