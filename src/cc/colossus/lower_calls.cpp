/* Arguments, calls and returns. A structure has already become a pointer: see prepare_module.cpp.
 */
#include "llvm/CodeGen/CallingConvLower.h"
#include "llvm/CodeGen/MachineFrameInfo.h"

#include "src/cc/colossus/subtarget.h"

namespace colossus {
namespace {

#include "callingconv.inc"

using Places = SmallVector<CCValAssign, 16>;

/* Copies values into their registers, glued to the node that will take `operands`. */
SDValue pass_in_registers(SDValue chain, const Places &places, ArrayRef<SDValue> values,
                          SmallVectorImpl<SDValue> &operands, SDValue &glue, const Nodes &make) {
    for (const CCValAssign &place : places) {
        if (!place.isRegLoc())
            continue;
        chain = make.graph.getCopyToReg(chain, make.place, place.getLocReg(),
                                        values[place.getValNo()], glue);
        glue = chain.getValue(1);
        operands.push_back(make.graph.getRegister(place.getLocReg(), place.getLocVT()));
    }
    return chain;
}

SDValue pass_on_stack(SDValue chain, const Places &places, ArrayRef<SDValue> values,
                      const Nodes &make) {
    SmallVector<SDValue, 8> stores;
    for (const CCValAssign &place : places) {
        if (place.isRegLoc())
            continue;
        SDValue value = values[place.getValNo()];
        if (value.getValueType() == MVT::f16)
            value = make.retype(MVT::f32, value);
        SDValue bottom = make.graph.getCopyFromReg(chain, make.place, stack_pointer, MVT::i32);
        stores.push_back(make.graph.getStore(
            chain, make.place, value, make(ISD::ADD, bottom, make.integer(place.getLocMemOffset())),
            MachinePointerInfo::getStack(make.graph.getMachineFunction(),
                                         place.getLocMemOffset())));
    }
    return stores.empty() ? chain
                          : make.graph.getNode(ISD::TokenFactor, make.place, MVT::Other, stores);
}

SDValue direct_callee(SDValue callee, const Nodes &make) {
    if (auto *global = dyn_cast<GlobalAddressSDNode>(callee))
        return make.graph.getTargetGlobalAddress(global->getGlobal(), make.place, MVT::i32);
    if (auto *symbol = dyn_cast<ExternalSymbolSDNode>(callee))
        return make.graph.getTargetExternalSymbol(symbol->getSymbol(), MVT::i32);
    return callee;
}

SDValue lower_exit(SDValue chain, ArrayRef<ISD::OutputArg> results, ArrayRef<SDValue> values,
                   const Nodes &make) {
    if (values.empty() || isOneConstant(values[0]) || values[0].getValueType() != MVT::i32)
        return make(EXIT_TRUE, chain);
    return make(EXIT, chain,
                make.graph.getZeroExtendInReg(values[0], make.place,
                                              results[0].ArgVT == MVT::i1 ? MVT::i1 : MVT::i32));
}

} // namespace

SDValue Lowering::LowerFormalArguments(SDValue chain, CallingConv::ID convention, bool is_variadic,
                                       const SmallVectorImpl<ISD::InputArg> &arguments,
                                       const SDLoc &place, SelectionDAG &graph,
                                       SmallVectorImpl<SDValue> &values) const {
    MachineFunction &function = graph.getMachineFunction();
    MachineFrameInfo &frame = function.getFrameInfo();
    Places places;
    CCState state(convention, is_variadic, function, places, *graph.getContext());
    state.AnalyzeFormalArguments(arguments, Arguments);
    for (const CCValAssign &argument : places) {
        MVT type = argument.getLocVT();
        if (argument.isRegLoc()) {
            Register reg = function.addLiveIn(argument.getLocReg(), getRegClassFor(type));
            values.push_back(graph.getCopyFromReg(chain, place, reg, type));
        } else {
            int slot =
                frame.CreateFixedObject(type.getStoreSize(), argument.getLocMemOffset(), true);
            values.push_back(graph.getLoad(type, place, chain, graph.getFrameIndex(slot, MVT::i32),
                                           MachinePointerInfo::getFixedStack(function, slot)));
        }
    }
    if (is_variadic)
        function.getInfo<FunctionFacts>()->variadic_slot =
            frame.CreateFixedObject(4, state.getNextStackOffset(), true);
    return chain;
}

SDValue Lowering::LowerCall(CallLoweringInfo &call, SmallVectorImpl<SDValue> &values) const {
    SelectionDAG &graph = call.DAG;
    MachineFunction &function = graph.getMachineFunction();
    Nodes make(graph, call.DL);
    Places places;
    CCState state(call.CallConv, call.IsVarArg, function, places, *graph.getContext());
    state.AnalyzeCallOperands(call.Outs, Arguments);
    unsigned bytes = alignTo(state.getNextStackOffset(), 8);
    call.IsTailCall &= !bytes && !is_entry(function.getFunction());

    SDValue chain =
        call.IsTailCall ? call.Chain : graph.getCALLSEQ_START(call.Chain, bytes, 0, call.DL);
    SDValue glue;
    SmallVector<SDValue, 16> operands = {SDValue(), direct_callee(call.Callee, make)};
    chain = pass_on_stack(chain, places, call.OutVals, make);
    chain = pass_in_registers(chain, places, call.OutVals, operands, glue, make);
    operands[0] = chain;
    if (!call.IsTailCall)
        operands.push_back(
            graph.getRegisterMask(function.getSubtarget().getRegisterInfo()->getCallPreservedMask(
                function, call.CallConv)));
    if (glue)
        operands.push_back(glue);
    if (call.IsTailCall) {
        function.getFrameInfo().setHasTailCall();
        return graph.getNode(TAIL_CALL, call.DL, MVT::Other, operands);
    }
    chain = graph.getNode(CALL, call.DL, graph.getVTList(MVT::Other, MVT::Glue), operands);
    chain = graph.getCALLSEQ_END(chain, bytes, 0, chain.getValue(1), call.DL);
    glue = chain.getValue(1);

    Places results;
    CCState(call.CallConv, false, function, results, *graph.getContext())
        .AnalyzeCallResult(call.Ins, Results);
    for (const CCValAssign &result : results) {
        SDValue value =
            graph.getCopyFromReg(chain, call.DL, result.getLocReg(), result.getLocVT(), glue);
        chain = value.getValue(1);
        glue = value.getValue(2);
        values.push_back(value);
    }
    return chain;
}

bool Lowering::CanLowerReturn(CallingConv::ID convention, MachineFunction &function, bool,
                              const SmallVectorImpl<ISD::OutputArg> &results,
                              LLVMContext &context) const {
    Places places;
    return CCState(convention, false, function, places, context).CheckReturn(results, Results);
}

SDValue Lowering::LowerReturn(SDValue chain, CallingConv::ID convention, bool,
                              const SmallVectorImpl<ISD::OutputArg> &results,
                              const SmallVectorImpl<SDValue> &values, const SDLoc &place,
                              SelectionDAG &graph) const {
    MachineFunction &function = graph.getMachineFunction();
    Nodes make(graph, place);
    if (is_entry(function.getFunction()))
        return lower_exit(chain, results, values, make);
    Places places;
    CCState(convention, false, function, places, *graph.getContext())
        .AnalyzeReturn(results, Results);
    SDValue glue;
    SmallVector<SDValue, 8> operands(1);
    chain = pass_in_registers(chain, places, values, operands, glue, make);
    operands[0] = chain;
    if (glue)
        operands.push_back(glue);
    return graph.getNode(RETURN, place, MVT::Other, operands);
}

} // namespace colossus
