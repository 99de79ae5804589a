/* Selects what patterns.td cannot say: addresses, constants, and moves of registers' parts. */
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/SelectionDAGISel.h"

#include "src/cc/colossus/passes.h"
#include "src/cc/colossus/subtarget.h"

namespace colossus {
namespace {

class Selection : public SelectionDAGISel {
  public:
    static inline char ID;
    Selection(TargetMachine &machine, CodeGenOpt::Level level)
        : SelectionDAGISel(ID, machine, level) {}
    StringRef getPassName() const override { return "Colossus instruction selection"; }

    void Select(SDNode *node) override;
    bool SelectInlineAsmMemoryOperand(const SDValue &address, unsigned,
                                      std::vector<SDValue> &operands) override {
        operands.push_back(address);
        return false;
    }

  private:
#include "dag-isel.inc"

    template <int Size>
    bool select_offset(SDValue address, SDValue &base, SDValue &delta, SDValue &offset) {
        return select_offset(address, Size, base, delta, offset);
    }
    template <int Size>
    bool select_index(SDValue address, SDValue &base, SDValue &delta, SDValue &index) {
        return select_index(address, Size, base, delta, index);
    }
    bool select_offset(SDValue address, int size, SDValue &base, SDValue &delta, SDValue &offset);
    bool select_index(SDValue address, int size, SDValue &base, SDValue &delta, SDValue &index);
    void split_sum(SDValue sum, SDValue &base, SDValue &delta);

    SDValue select_own(SDValue operation);
    SDValue select_constant(EVT type, int32_t bits, const Nodes &make);
    SDValue select_pair(SDValue pair, const Nodes &make);
    SDValue select_halves(SDValue halves, const Nodes &make);
    SDValue select_sum(SDValue sum, const Nodes &make);

    SDValue instruction(unsigned opcode, EVT type, ArrayRef<SDValue> operands, const Nodes &make) {
        return {CurDAG->getMachineNode(opcode, make.place, type, operands), 0};
    }
    SDValue read(unsigned reg, EVT type, const Nodes &make) {
        return CurDAG->getCopyFromReg(CurDAG->getEntryNode(), make.place, reg, type);
    }
    SDValue file_of(EVT type, const Nodes &make) {
        return make.immediate(TLI->getRegClassFor(type.getSimpleVT())->getID());
    }
};

void Selection::split_sum(SDValue sum, SDValue &base, SDValue &delta) {
    /* A sum that is needed anyway takes one register, and its parts would take two. */
    bool is_only_an_address = all_of(sum->uses(), [&](const SDNode *user) {
        auto *access = dyn_cast<LSBaseSDNode>(user);
        return user->isMachineOpcode()
                   ? TII->get(user->getMachineOpcode()).mayLoad()
                   : user->getOpcode() == ISD::ADD || (access && access->getBasePtr() == sum);
    });
    bool splits = sum.getOpcode() == ISD::ADD && is_only_an_address;
    base = splits ? sum.getOperand(0) : sum;
    delta = splits ? sum.getOperand(1) : CurDAG->getRegister(main_zero, MVT::i32);
}

bool Selection::select_offset(SDValue address, int size, SDValue &base, SDValue &delta,
                              SDValue &offset) {
    int64_t bytes = 0;
    if (CurDAG->isBaseWithConstantOffset(address)) {
        int64_t constant = cast<ConstantSDNode>(address.getOperand(1))->getSExtValue();
        if (constant % size == 0 && isUInt<12>(constant / size)) {
            bytes = constant;
            address = address.getOperand(0);
        }
    }
    offset = Nodes(*CurDAG, address).immediate(bytes / size);
    split_sum(address, base, delta);
    if (isa<FrameIndexSDNode>(delta))
        std::swap(base, delta);
    auto *slot = dyn_cast<FrameIndexSDNode>(base);
    if (slot && MF->getFrameInfo().getObjectAlign(slot->getIndex()) >= size && bytes < 1024)
        base = CurDAG->getTargetFrameIndex(slot->getIndex(), MVT::i32);
    return true;
}

bool Selection::select_index(SDValue address, int size, SDValue &base, SDValue &delta,
                             SDValue &index) {
    if (size == 1 || address.getOpcode() != ISD::ADD)
        return false;
    for (unsigned side = 0; side < 2; side++) {
        SDValue scaled = address.getOperand(side);
        if (scaled.getOpcode() != ISD::SHL || !isa<ConstantSDNode>(scaled.getOperand(1)) ||
            scaled.getConstantOperandVal(1) != Log2_32(size))
            continue;
        index = scaled.getOperand(0);
        split_sum(address.getOperand(1 - side), base, delta);
        return true;
    }
    return false;
}

SDValue Selection::select_constant(EVT type, int32_t bits, const Nodes &make) {
    if (!bits)
        return read(in_aux(type) ? aux_zero : main_zero, type, make);
    bool is_short = is_short_constant(bits, in_aux(type));
    unsigned opcode = is_short ? Colossus::SHORT_CONSTANT : Colossus::LONG_CONSTANT;
    if (in_aux(type))
        opcode = is_short ? Colossus::SHORT_AUX_CONSTANT : Colossus::LONG_AUX_CONSTANT;
    return instruction(opcode, type, make.immediate(bits), make);
}

SDValue Selection::select_pair(SDValue pair, const Nodes &make) {
    EVT type = pair.getValueType();
    if (all_of(pair->op_values(), [](SDValue word) {
            return isNullFPConstant(word.getOpcode() == RETYPE ? word.getOperand(0) : word);
        }))
        return read(Colossus::A14_15, type, make);
    return instruction(TargetOpcode::REG_SEQUENCE, type,
                       {file_of(type, make), pair.getOperand(0), make.immediate(Colossus::low_word),
                        pair.getOperand(1), make.immediate(Colossus::high_word)},
                       make);
}

SDValue Selection::select_halves(SDValue halves, const Nodes &make) {
    EVT type = halves.getValueType();
    SDValue low = halves.getOperand(0), high = halves.getOperand(1);
    bool from_high[] = {halves.getConstantOperandVal(2) != 0, halves.getConstantOperandVal(3) != 0};
    bool aux = in_aux(type);
    unsigned opcode = aux ? Colossus::SORT4X16HI_aaa : Colossus::SORT4X16HI_mmm;
    if (!from_high[0] && !from_high[1])
        opcode = aux ? Colossus::SORT4X16LO_aaa : Colossus::SORT4X16LO_mmm;
    else if (!from_high[1])
        opcode = aux ? Colossus::ROLL16_aaa : Colossus::ROLL16_mmm;
    else if (!from_high[0] && aux)
        opcode = Colossus::SORT4X16HI_BL_aaa;
    else if (!from_high[0])
        low = instruction(Colossus::ROLL16_mmm, type, {low, low}, make);
    return instruction(opcode, type, {low, high}, make);
}

/* A slot or a global, and a constant, take one instruction together. */
SDValue Selection::select_sum(SDValue sum, const Nodes &make) {
    if (!CurDAG->isBaseWithConstantOffset(sum))
        return {};
    SDValue base = sum.getOperand(0);
    int64_t offset = cast<ConstantSDNode>(sum.getOperand(1))->getSExtValue();
    if (auto *slot = dyn_cast<FrameIndexSDNode>(base))
        return instruction(
            Colossus::FRAME_ADDRESS, MVT::i32,
            {CurDAG->getTargetFrameIndex(slot->getIndex(), MVT::i32), make.immediate(offset)},
            make);
    auto *global = base.getOpcode() == ADDRESS_OF
                       ? dyn_cast<GlobalAddressSDNode>(base.getOperand(0))
                       : nullptr;
    /* An address far outside its object might not fit setzi. */
    if (!global || !isInt<16>(offset + global->getOffset()))
        return {};
    return instruction(Colossus::SETZI_mu, MVT::i32,
                       CurDAG->getTargetGlobalAddress(global->getGlobal(), make.place, MVT::i32,
                                                      global->getOffset() + offset),
                       make);
}

SDValue Selection::select_own(SDValue operation) {
    Nodes make(*CurDAG, operation);
    EVT type = operation.getValueType();
    switch (operation.getOpcode()) {
    case ISD::Constant:
        return select_constant(type, cast<ConstantSDNode>(operation)->getSExtValue(), make);
    case ISD::ConstantFP: {
        uint32_t bits =
            cast<ConstantFPSDNode>(operation)->getValueAPF().bitcastToAPInt().getZExtValue();
        return select_constant(type, type == MVT::f16 ? bits * 0x10001 : bits, make);
    }
    case ISD::FrameIndex:
        return instruction(
            Colossus::FRAME_ADDRESS, type,
            {CurDAG->getTargetFrameIndex(cast<FrameIndexSDNode>(operation)->getIndex(), type),
             make.immediate(0)},
            make);
    case ISD::ADD:
    case ISD::OR: return select_sum(operation, make);
    case ISD::BITCAST:
    case RETYPE: {
        SDValue value = operation.getOperand(0);
        if (in_aux(type) != in_aux(value.getValueType()))
            return instruction(in_aux(type) ? Colossus::MAIN_TO_AUX : Colossus::ATOM_ma, type,
                               value, make);
        return instruction(TargetOpcode::COPY_TO_REGCLASS, type, {value, file_of(type, make)},
                           make);
    }
    case WORD:
        return CurDAG->getTargetExtractSubreg(
            operation.getConstantOperandVal(1) ? Colossus::high_word : Colossus::low_word,
            make.place, type, operation.getOperand(0));
    case PAIR: return select_pair(operation, make);
    case HALVES: return select_halves(operation, make);
    default: return {};
    }
}

void Selection::Select(SDNode *node) {
    if (node->isMachineOpcode())
        node->setNodeId(-1);
    else if (SDValue selected = select_own(SDValue(node, 0)))
        ReplaceNode(node, selected.getNode());
    else
        SelectCode(node);
}

} // namespace

FunctionPass *create_selection(TargetMachine &machine, CodeGenOpt::Level level) {
    return new Selection(machine, level);
}

} // namespace colossus
