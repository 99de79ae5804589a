/* Sends each operation that the tile lacks to its replacement, and holds those of arithmetic. */
#include "llvm/CodeGen/MachineFrameInfo.h"

#include "src/cc/colossus/subtarget.h"

namespace colossus {
namespace {

/* From four products of 16 bits by 16. */
SDValue lower_high_product(SDValue operation, const Nodes &make) {
    unsigned shift = operation.getOpcode() == ISD::MULHS ? ISD::SRA : ISD::SRL;
    auto low = [&](SDValue value) { return make(ISD::AND, value, make.integer(0xffff)); };
    auto high = [&](SDValue value) { return make(shift, value, make.integer(16)); };
    SDValue s = operation.getOperand(0), t = operation.getOperand(1);
    SDValue carry = make(ISD::SRL, make(ISD::MUL, low(s), low(t)), make.integer(16));
    SDValue first = make(ISD::ADD, make(ISD::MUL, high(s), low(t)), carry);
    SDValue second = make(ISD::ADD, make(ISD::MUL, low(s), high(t)), low(first));
    return make(ISD::ADD, make(ISD::ADD, make(ISD::MUL, high(s), high(t)), high(first)),
                high(second));
}

SDValue sign_bits(EVT type, const Nodes &make) {
    return make.float_bits(type, type.getScalarType() == MVT::f16 ? 0x80008000 : 0x80000000);
}

SDValue lower_negation(SDValue operation, const Nodes &make) {
    /* The aux pipe has no xor, and arithmetic turns an infinite half into a NaN. */
    SDValue value = operation.getOperand(0), sign = sign_bits(value.getValueType(), make);
    if (value.getValueType().getScalarType() == MVT::f32) {
        unsigned opcode =
            value.getValueType() == MVT::f32 ? Colossus::F32SUB_aaa : Colossus::F32V2SUB_B_dad;
        return {make.graph.getMachineNode(opcode, make.place, value.getValueType(),
                                          sign_bits(MVT::f32, make), value),
                0};
    }
    return make(FLOAT_OR, make(FLOAT_ANDC, value, sign), make(FLOAT_ANDC, sign, value));
}

SDValue lower_copy_sign(SDValue operation, const Nodes &make) {
    EVT type = operation.getValueType();
    SDValue sign = operation.getOperand(1), mask = sign_bits(type, make);
    if (sign.getValueType() != type)
        sign = make.graph.getFPExtendOrRound(sign, make.place, type);
    return make(FLOAT_OR, make(FLOAT_ANDC, operation.getOperand(0), mask),
                make(FLOAT_AND, sign, mask));
}

SDValue lower_to_integer(SDValue operation, const Nodes &make) {
    SDValue value = operation.getOperand(0);
    if (value.getValueType() != MVT::f32 && value.getValueType() != MVT::f16)
        return {};
    SDValue whole = make(ISD::FTRUNC, make(ISD::FP_EXTEND, MVT::f32, value));
    return make.retype(
        MVT::i32, make(operation.getOpcode() == ISD::FP_TO_SINT ? TO_SIGNED : TO_UNSIGNED, whole));
}

SDValue lower_from_integer(SDValue operation, const Nodes &make) {
    /* An integer that a half can hold is exact as a float, so nothing rounds twice. */
    SDValue value = make(operation.getOpcode() == ISD::SINT_TO_FP ? FROM_SIGNED : FROM_UNSIGNED,
                         make.retype(MVT::f32, operation.getOperand(0)));
    return make.graph.getFPExtendOrRound(value, make.place, operation.getValueType());
}

SDValue target_symbol(SDValue symbol, const Nodes &make) {
    SelectionDAG &graph = make.graph;
    if (auto *global = dyn_cast<GlobalAddressSDNode>(symbol))
        return graph.getTargetGlobalAddress(global->getGlobal(), make.place, MVT::i32,
                                            global->getOffset());
    if (auto *block = dyn_cast<BlockAddressSDNode>(symbol))
        return graph.getTargetBlockAddress(block->getBlockAddress(), MVT::i32, block->getOffset());
    if (auto *table = dyn_cast<JumpTableSDNode>(symbol))
        return graph.getTargetJumpTable(table->getIndex(), MVT::i32);
    if (auto *pool = dyn_cast<ConstantPoolSDNode>(symbol))
        return graph.getTargetConstantPool(pool->getConstVal(), MVT::i32, pool->getAlign(),
                                           pool->getOffset());
    return graph.getTargetExternalSymbol(cast<ExternalSymbolSDNode>(symbol)->getSymbol(), MVT::i32);
}

/* Only the function's own frame can be found: any other gives a null pointer. */
SDValue lower_frame_query(SDValue operation, const Nodes &make) {
    MachineFunction &function = make.graph.getMachineFunction();
    if (operation.getConstantOperandVal(0) || is_entry(function.getFunction()))
        return make.integer(0);
    Register reg = frame_pointer;
    if (operation.getOpcode() == ISD::FRAMEADDR) {
        function.getFrameInfo().setFrameAddressIsTaken(true);
    } else {
        function.getFrameInfo().setReturnAddressIsTaken(true);
        reg = function.addLiveIn(link_register, &Colossus::MainRegClass);
    }
    return make.graph.getCopyFromReg(make.graph.getEntryNode(), make.place, reg, MVT::i32);
}

SDValue lower_variadic_start(SDValue operation, const Nodes &make) {
    int slot = make.graph.getMachineFunction().getInfo<FunctionFacts>()->variadic_slot;
    return make.graph.getStore(
        operation.getOperand(0), make.place, make.graph.getFrameIndex(slot, MVT::i32),
        operation.getOperand(1),
        MachinePointerInfo(cast<SrcValueSDNode>(operation.getOperand(2))->getValue()));
}

/* The aux pipe cannot test an integer, so a branch skips the value that is not wanted. */
MachineBasicBlock *expand_select(MachineInstr &select, MachineBasicBlock *block) {
    MachineFunction &function = *block->getParent();
    MachineBasicBlock *otherwise = function.CreateMachineBasicBlock(block->getBasicBlock());
    MachineBasicBlock *rest = function.CreateMachineBasicBlock(block->getBasicBlock());
    function.insert(std::next(block->getIterator()), otherwise);
    function.insert(std::next(otherwise->getIterator()), rest);
    rest->splice(rest->end(), block, std::next(select.getIterator()), block->end());
    rest->transferSuccessorsAndUpdatePHIs(block);
    block->addSuccessor(otherwise);
    block->addSuccessor(rest);
    otherwise->addSuccessor(rest);
    Emitter(*block, block->end(), select.getDebugLoc())(Colossus::BRNZ_mt)
        .addReg(select.getOperand(1).getReg())
        .addMBB(rest);
    Emitter(*rest, rest->begin(), select.getDebugLoc())(TargetOpcode::PHI,
                                                        select.getOperand(0).getReg())
        .addReg(select.getOperand(2).getReg())
        .addMBB(block)
        .addReg(select.getOperand(3).getReg())
        .addMBB(otherwise);
    return rest;
}

} // namespace

SDValue Lowering::LowerOperation(SDValue operation, SelectionDAG &graph) const {
    Nodes make(graph, operation);
    switch (operation.getOpcode()) {
    case ISD::MULHU:
    case ISD::MULHS: return lower_high_product(operation, make);
    case ISD::FNEG: return lower_negation(operation, make);
    case ISD::FABS:
        return make(FLOAT_ANDC, operation.getOperand(0), sign_bits(operation.getValueType(), make));
    case ISD::FCOPYSIGN: return lower_copy_sign(operation, make);
    case ISD::FP_TO_SINT:
    case ISD::FP_TO_UINT: return lower_to_integer(operation, make);
    case ISD::SINT_TO_FP:
    case ISD::UINT_TO_FP: return lower_from_integer(operation, make);
    case ISD::GlobalAddress:
    case ISD::BlockAddress:
    case ISD::JumpTable:
    case ISD::ConstantPool:
    case ISD::ExternalSymbol: return make(ADDRESS_OF, target_symbol(operation, make));
    case ISD::FRAMEADDR:
    case ISD::RETURNADDR: return lower_frame_query(operation, make);
    case ISD::VASTART: return lower_variadic_start(operation, make);
    case ISD::SETCC: return lower_comparison(operation, make);
    case ISD::BRCOND: return lower_branch(operation, make);
    case ISD::SELECT: return lower_select(operation, make);
    case ISD::VSELECT: return lower_vector_select(operation, make);
    case ISD::BITCAST: return lower_bitcast(operation, make);
    case ISD::BUILD_VECTOR:
    case ISD::SCALAR_TO_VECTOR: return lower_build_vector(operation, make);
    case ISD::CONCAT_VECTORS:
        return make(PAIR, operation.getValueType(), operation.getOperand(0),
                    operation.getOperand(1));
    case ISD::EXTRACT_VECTOR_ELT:
    case ISD::EXTRACT_SUBVECTOR: return lower_extract(operation, make);
    case ISD::INSERT_VECTOR_ELT: return lower_insert(operation, make);
    case ISD::LOAD: return lower_load(operation, make);
    case ISD::STORE: return lower_store(operation, make);
    default: return lower_by_words(operation, make);
    }
}

void Lowering::ReplaceNodeResults(SDNode *node, SmallVectorImpl<SDValue> &results,
                                  SelectionDAG &graph) const {
    Nodes make(graph, SDValue(node, 0));
    if (node->getOpcode() == ISD::BITCAST && node->getOperand(0).getValueType() == MVT::f16)
        results.push_back(
            make(ISD::TRUNCATE, MVT::i16, make.retype(MVT::i32, node->getOperand(0))));
}

SDValue Lowering::PerformDAGCombine(SDNode *node, DAGCombinerInfo &state) const {
    SDValue operation(node, 0);
    Nodes make(state.DAG, operation);
    return node->getOpcode() == ISD::BITCAST ? keep_logic_in_aux(operation, make)
                                             : simplify_parts(operation, make);
}

MachineBasicBlock *Lowering::EmitInstrWithCustomInserter(MachineInstr &instruction,
                                                         MachineBasicBlock *block) const {
    if (instruction.mayStore())
        expand_narrow_store(instruction);
    else
        block = expand_select(instruction, block);
    instruction.eraseFromParent();
    return block;
}

/* The linker cannot know how much an array of variable length takes, so each is checked. */
void Lowering::finalizeLowering(MachineFunction &function) const {
    TargetLowering::finalizeLowering(function);
    MachineRegisterInfo &values = function.getRegInfo();
    if (subtarget_of(function).context == Context::both)
        return;
    for (MachineInstr &move : values.def_instructions(stack_pointer))
        if (move.isCopy())
            Emitter(*move.getParent(), std::next(move.getIterator()), move.getDebugLoc())(
                Colossus::CHECK_STACK, values.createVirtualRegister(&Colossus::MainRegClass))
                .addDef(values.createVirtualRegister(&Colossus::MainRegClass));
}

} // namespace colossus
