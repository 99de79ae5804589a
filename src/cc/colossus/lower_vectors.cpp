/* Vectors as words and halves of registers, and moves between the two register files. */
#include "llvm/CodeGen/TargetLowering.h"

#include "src/cc/colossus/nodes.h"

namespace colossus {

MVT word_type(EVT type) {
    if (type.getScalarSizeInBits() == 16)
        return in_aux(type) ? MVT::v2f16 : MVT::v2i16;
    return in_aux(type) ? MVT::f32 : MVT::i32;
}

SDValue Nodes::retype(EVT type, SDValue value) const {
    if (value.getValueType() == type)
        return value;
    if (type == MVT::f16)
        return (*this)(RETYPE, type, retype(MVT::f32, value));
    if (value.getValueType() == MVT::f16)
        value = (*this)(RETYPE, MVT::f32, value);
    return graph.getBitcast(type, value);
}

SDValue Nodes::float_bits(EVT type, uint32_t bits) const {
    SDValue value =
        graph.getConstantFP(APFloat(APFloat::IEEEsingle(), APInt(32, bits)), place, MVT::f32);
    if (type.getSizeInBits() == 64)
        return (*this)(PAIR, type, value, value);
    return type == MVT::f32 ? value : (*this)(RETYPE, type, value);
}

SDValue Nodes::word(EVT type, SDValue pair, unsigned index) const {
    if (pair.isUndef())
        return graph.getUNDEF(type);
    return pair.getValueSizeInBits() == 64 ? (*this)(WORD, type, pair, immediate(index))
                                           : retype(type, pair);
}

SDValue Nodes::halves(EVT type, SDValue low, unsigned low_index, SDValue high,
                      unsigned high_index) const {
    return (*this)(HALVES, type, low, high, immediate(low_index), immediate(high_index));
}

SDValue lower_bitcast(SDValue operation, const Nodes &make) {
    EVT type = operation.getValueType();
    SDValue value = operation.getOperand(0);
    if (value.getValueType() == MVT::i16 && type == MVT::f16) {
        SDValue bits = make(ISD::ANY_EXTEND, MVT::i32, value);
        return make.retype(type, make.halves(MVT::i32, bits, 0, bits, 0));
    }
    const TargetLowering &lowering = make.graph.getTargetLoweringInfo();
    if (!lowering.isTypeLegal(type) || !lowering.isTypeLegal(value.getValueType()))
        return {};
    if (type.getSizeInBits() == 32 || in_aux(type) == in_aux(value.getValueType()))
        return operation;
    auto moved = [&](unsigned index) {
        return make.retype(in_aux(type) ? MVT::f32 : MVT::i32,
                           make.word(in_aux(type) ? MVT::i32 : MVT::f32, value, index));
    };
    return make(PAIR, type, moved(0), moved(1));
}

namespace {

std::optional<uint32_t> half_bits(SDValue element) {
    if (auto *integer = dyn_cast<ConstantSDNode>(element))
        return integer->getZExtValue() & 0xffff;
    if (auto *real = dyn_cast<ConstantFPSDNode>(element))
        return real->getValueAPF().bitcastToAPInt().getZExtValue();
    return std::nullopt;
}

SDValue join_halves(MVT type, SDValue low, SDValue high, const Nodes &make) {
    if (low.isUndef() && high.isUndef())
        return make.graph.getUNDEF(type);
    low = low.isUndef() ? high : low;
    high = high.isUndef() ? low : high;
    std::optional<uint32_t> low_bits = half_bits(low), high_bits = half_bits(high);
    if (!low_bits || !high_bits)
        return make.halves(type, low, 0, high, 0);
    uint32_t bits = *high_bits << 16 | *low_bits;
    return in_aux(type) ? make.float_bits(type, bits) : make(RETYPE, type, make.integer(bits));
}

} // namespace

SDValue lower_build_vector(SDValue operation, const Nodes &make) {
    EVT type = operation.getValueType();
    SmallVector<SDValue, 4> elements(operation->op_values());
    if (!make.graph.getTargetLoweringInfo().isTypeLegal(elements[0].getValueType()))
        return {};
    bool is_splat = elements.size() > 1 && all_equal(elements);
    elements.resize(type.getVectorNumElements(), make.graph.getUNDEF(elements[0].getValueType()));
    /* Arithmetic can broadcast its operand. Selection makes a vector of zeros from no register. */
    if (is_splat && in_aux(type) && !isNullFPConstant(elements[0]) &&
        (type != MVT::v2f16 || !half_bits(elements[0])))
        return make(SPLAT, type, elements[0]);
    if (type.getScalarSizeInBits() == 32)
        return make(PAIR, type, elements[0], elements[1]);
    SDValue low = join_halves(word_type(type), elements[0], elements[1], make);
    if (elements.size() == 2)
        return low;
    return make(PAIR, type, low, join_halves(word_type(type), elements[2], elements[3], make));
}

SDValue lower_extract(SDValue operation, const Nodes &make) {
    EVT type = operation.getValueType();
    SDValue vector = operation.getOperand(0);
    auto *constant = dyn_cast<ConstantSDNode>(operation.getOperand(1));
    if (!constant || !make.graph.getTargetLoweringInfo().isTypeLegal(vector.getValueType()))
        return {};
    unsigned index = constant->getZExtValue() % vector.getValueType().getVectorNumElements();
    if (vector.getScalarValueSizeInBits() == 32)
        return make.word(type, vector, index);
    SDValue word = make.word(word_type(vector.getValueType()), vector, index / 2);
    return type.isVector() ? word : make.halves(type, word, index % 2, word, index % 2);
}

SDValue lower_insert(SDValue operation, const Nodes &make) {
    EVT type = operation.getValueType();
    SDValue vector = operation.getOperand(0), element = operation.getOperand(1);
    auto *constant = dyn_cast<ConstantSDNode>(operation.getOperand(2));
    if (!constant || !make.graph.getTargetLoweringInfo().isTypeLegal(element.getValueType()))
        return {};
    unsigned index = constant->getZExtValue() % type.getVectorNumElements();
    MVT part = word_type(type);
    if (type.getScalarSizeInBits() == 16) {
        SDValue old = make.word(part, vector, index / 2);
        element = index % 2 ? make.halves(part, old, 0, element, 0)
                            : make.halves(part, element, 0, old, 1);
        index /= 2;
    }
    if (type.getSizeInBits() == 32)
        return element;
    SDValue other = make.word(part, vector, 1 - index);
    return index ? make(PAIR, type, other, element) : make(PAIR, type, element, other);
}

SDValue lower_by_words(SDValue operation, const Nodes &make) {
    MVT part = in_aux(operation.getValueType()) ? word_type(operation.getValueType()) : MVT::i32;
    auto on_word = [&](unsigned index) {
        SmallVector<SDValue, 2> operands;
        for (SDValue operand : operation->op_values())
            operands.push_back(make.word(part, operand, index));
        return make.graph.getNode(operation.getOpcode(), make.place, part, operands);
    };
    return make(PAIR, operation.getValueType(), on_word(0), on_word(1));
}

namespace {

/* The value that first had these bits in this register file. */
SDValue origin(SDValue value) {
    while (value.getOpcode() == RETYPE ||
           (value.getOpcode() == ISD::BITCAST &&
            in_aux(value.getValueType()) == in_aux(value.getOperand(0).getValueType())))
        value = value.getOperand(0);
    return value;
}

SDValue as_type(EVT type, SDValue value, const Nodes &make) {
    if (value.isUndef())
        return make.graph.getUNDEF(type);
    return value.getValueType() == type ? value : make(RETYPE, type, value);
}

SDValue simplify_halves(SDValue operation, const Nodes &make) {
    SDValue words[2];
    unsigned indices[2];
    bool has_changed = false;
    for (unsigned side = 0; side < 2; side++) {
        words[side] = operation.getOperand(side);
        indices[side] = operation.getConstantOperandVal(2 + side);
        SDValue source = origin(words[side]);
        if (source.getOpcode() != HALVES)
            continue;
        words[side] = source.getOperand(indices[side]);
        indices[side] = source.getConstantOperandVal(2 + indices[side]);
        has_changed = true;
    }
    EVT type = operation.getValueType();
    if ((origin(words[0]) == origin(words[1]) && !indices[0] && indices[1]) ||
        (words[1].isUndef() && !indices[0]))
        return as_type(type, words[0], make);
    return has_changed ? make.halves(type, words[0], indices[0], words[1], indices[1]) : SDValue();
}

} // namespace

SDValue simplify_parts(SDValue operation, const Nodes &make) {
    EVT type = operation.getValueType();
    switch (operation.getOpcode()) {
    case HALVES: return simplify_halves(operation, make);
    case RETYPE: {
        SDValue source = origin(operation);
        return source == operation.getOperand(0) ? SDValue() : as_type(type, source, make);
    }
    case WORD: {
        SDValue pair = origin(operation.getOperand(0));
        if (pair.getOpcode() == PAIR)
            return as_type(type, pair.getOperand(operation.getConstantOperandVal(1)), make);
        if (pair.getOpcode() == SPLAT && pair.getValueType() == MVT::v2f32)
            return as_type(type, pair.getOperand(0), make);
        return {};
    }
    case PAIR: {
        SDValue low = origin(operation.getOperand(0)), high = origin(operation.getOperand(1));
        if (low.getOpcode() == WORD && high.getOpcode() == WORD &&
            low.getOperand(0) == high.getOperand(0) && !low.getConstantOperandVal(1) &&
            high.getConstantOperandVal(1))
            return as_type(type, low.getOperand(0), make);
        return {};
    }
    default: return {};
    }
}

namespace {

/* The bits of an integer as an aux value, if that needs no move between the files. */
SDValue already_in_aux(EVT type, SDValue value, const Nodes &make, unsigned depth) {
    if (value.getOpcode() == ISD::BITCAST && in_aux(value.getOperand(0).getValueType()))
        return make.graph.getBitcast(type, value.getOperand(0));
    if (auto *constant = dyn_cast<ConstantSDNode>(value))
        return make.float_bits(type, constant->getZExtValue());
    if (ISD::isBuildVectorOfConstantSDNodes(value.getNode()))
        return make.graph.getBitcast(type, value);
    if (!ISD::isBitwiseLogicOp(value.getOpcode()) || depth > 4)
        return {};
    SDValue s = already_in_aux(type, value.getOperand(0), make, depth + 1);
    if (s && isBitwiseNot(value))
        return make(FLOAT_NOT, s);
    SDValue t = s ? already_in_aux(type, value.getOperand(1), make, depth + 1) : s;
    if (!t)
        return {};
    if (value.getOpcode() == ISD::XOR)
        return make(FLOAT_OR, make(FLOAT_ANDC, s, t), make(FLOAT_ANDC, t, s));
    if (value.getOpcode() == ISD::OR)
        return make(FLOAT_OR, s, t);
    if (s.getOpcode() == FLOAT_NOT)
        std::swap(s, t);
    return t.getOpcode() == FLOAT_NOT ? make(FLOAT_ANDC, s, t.getOperand(0))
                                      : make(FLOAT_AND, s, t);
}

} // namespace

SDValue keep_logic_in_aux(SDValue operation, const Nodes &make) {
    EVT type = operation.getValueType();
    SDValue logic = operation.getOperand(0);
    const TargetLowering &lowering = make.graph.getTargetLoweringInfo();
    if (!in_aux(type) || !lowering.isTypeLegal(type) ||
        !lowering.isTypeLegal(logic.getValueType()) || !ISD::isBitwiseLogicOp(logic.getOpcode()))
        return {};
    return already_in_aux(type, logic, make, 0);
}

} // namespace colossus
