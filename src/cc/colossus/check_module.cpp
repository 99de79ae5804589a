/* Refuses what a tile cannot run, once the optimiser has removed what is never reached. */
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

#include "src/cc/colossus/passes.h"

namespace colossus {

void refuse(const Function &function, const DebugLoc &place, const Twine &cause) {
    DiagnosticLocation location = place && place.getLine()
                                      ? DiagnosticLocation(place)
                                      : DiagnosticLocation(function.getSubprogram());
    function.getContext().diagnose(DiagnosticInfoUnsupported(function, cause, location));
}

namespace {

bool needs_aux(const Type *type) {
    return type->getScalarType()->isFloatTy() || type->getScalarType()->isHalfTy();
}

template <typename Test> bool involves(const Instruction &operation, Test test) {
    return test(operation.getType()) ||
           any_of(operation.operand_values(),
                  [&](const Value *operand) { return test(operand->getType()); });
}

bool only_moves(const Instruction &operation) {
    if (auto *call = dyn_cast<CallBase>(&operation)) {
        const Function *callee = call->getCalledFunction();
        if (is_contained<Intrinsic::ID>({Intrinsic::fabs, Intrinsic::copysign},
                                        call->getIntrinsicID()))
            return true;
        return !call->isInlineAsm() &&
               (!callee || (!callee->isIntrinsic() && context_of(*callee) != Context::worker));
    }
    return !isa<BinaryOperator>(operation) &&
           (!isa<CastInst>(operation) || isa<BitCastInst>(operation));
}

bool is_foreign_intrinsic(const Instruction &operation) {
    auto *call = dyn_cast<IntrinsicInst>(&operation);
    return call &&
           (call->getCalledFunction()->isTargetIntrinsic() ||
            is_contained<Intrinsic::ID>({Intrinsic::eh_sjlj_setjmp, Intrinsic::eh_sjlj_longjmp,
                                         Intrinsic::eh_return_i32, Intrinsic::eh_dwarf_cfa,
                                         Intrinsic::thread_pointer, Intrinsic::minimum,
                                         Intrinsic::maximum, Intrinsic::canonicalize,
                                         Intrinsic::readcyclecounter, Intrinsic::set_rounding},
                                        call->getIntrinsicID()));
}

/* Null if the tile can do it. */
const char *why_impossible(const Instruction &operation, Context context) {
    if (context != Context::worker && involves(operation, needs_aux) && !only_moves(operation))
        return "the supervisor has no floating-point unit: compute with float and half in a worker";
    if (isa<AtomicRMWInst, AtomicCmpXchgInst>(operation))
        return "a tile has no atomic read-modify-write instruction";
    if (isa<InvokeInst, LandingPadInst, ResumeInst>(operation))
        return "a tile does not support exceptions";
    if (isa<CallBrInst>(operation))
        return "inline assembly cannot jump to a label of the program";
    if (involves(operation, [](const Type *type) {
            const Type *element = type->getScalarType();
            return isa<ScalableVectorType>(type) ||
                   (element->isFloatingPointTy() && !needs_aux(element) && !element->isDoubleTy());
        }))
        return "a tile's floating-point types are half, float and double";
    if (is_foreign_intrinsic(operation))
        return "this builtin function does not exist on a tile";
    auto *call = dyn_cast<CallBase>(&operation);
    const Function *callee = call ? call->getCalledFunction() : nullptr;
    if (callee && context == Context::worker && context_of(*callee) == Context::supervisor)
        return "a worker cannot call a supervisor's function";
    if (callee && callee->isDeclaration() && callee->getName().startswith("__atomic_"))
        return "a tile has no atomic access that is wider than a word, or not aligned";
    if (callee && is_entry(*callee))
        return "a worker's entry point never returns, so it cannot be called";
    if (auto *room = dyn_cast<AllocaInst>(&operation))
        if (auto bytes = room->getAllocationSize(room->getModule()->getDataLayout());
            bytes && *bytes >= 1 << 21)
            return "this variable is larger than a tile's memory";
    return nullptr;
}

} // namespace

bool check_module(Module &module) {
    bool is_fine = true;
    for (const GlobalVariable &variable : module.globals())
        if (variable.isThreadLocal()) {
            module.getContext().emitError(module.getSourceFileName() + ": '" + variable.getName() +
                                          "' is thread-local, which a tile does not support");
            is_fine = false;
        }
    for (const GlobalIFunc &indirect : module.ifuncs()) {
        refuse(*indirect.getResolverFunction(), DebugLoc(),
               "a tile has no loader to resolve the ifunc '" + indirect.getName() + "'");
        is_fine = false;
    }
    for (const Function &function : module)
        for (const Instruction &each : instructions(function))
            if (const char *cause = why_impossible(each, context_of(function))) {
                refuse(function, each.getDebugLoc(), cause);
                is_fine = false;
                break;
            }
    return is_fine;
}

} // namespace colossus
