/* Adapts a whole module to the tile: how structures are passed, and what the supervisor needs. */
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include "src/cc/colossus/passes.h"

namespace colossus {

Context context_of(const Function &function) {
    SmallVector<StringRef, 4> features;
    function.getFnAttribute("target-features").getValueAsString().split(features, ',');
    if (is_contained(features, "+both"))
        return Context::both;
    return is_contained(features, "+supervisor") ? Context::supervisor : Context::worker;
}

namespace {

AllocaInst *make_room(Function &function, Type *type, MaybeAlign alignment) {
    AllocaInst *room = IRBuilder<>(&*function.getEntryBlock().begin()).CreateAlloca(type);
    room->setAlignment(std::max(room->getAlign(), alignment.valueOrOne()));
    return room;
}

void copy_into(AllocaInst &room, Value *source, MaybeAlign alignment, Instruction *before) {
    IRBuilder<>(before).CreateMemCpy(
        &room, room.getAlign(), source, alignment,
        room.getModule()->getDataLayout().getTypeAllocSize(room.getAllocatedType()));
}

void copy_parameters(Function &function) {
    for (Argument &parameter : function.args()) {
        if (!parameter.hasByValAttr())
            continue;
        if (!function.isDeclaration()) {
            AllocaInst *room =
                make_room(function, parameter.getParamByValType(), parameter.getParamAlign());
            parameter.replaceAllUsesWith(room);
            copy_into(*room, &parameter, parameter.getParamAlign(), room->getNextNode());
        }
        parameter.removeAttr(Attribute::ByVal);
    }
}

void copy_unnamed_arguments(CallBase &call) {
    for (unsigned index = 0; index < call.arg_size(); index++) {
        if (!call.getAttributes().hasParamAttr(index, Attribute::ByVal))
            continue;
        if (index >= call.getFunctionType()->getNumParams()) {
            AllocaInst *room = make_room(*call.getFunction(), call.getParamByValType(index),
                                         call.getParamAlign(index));
            copy_into(*room, call.getArgOperand(index), call.getParamAlign(index), &call);
            call.setArgOperand(index, room);
        }
        call.removeParamAttr(index, Attribute::ByVal);
        if (auto *plain = dyn_cast<CallInst>(&call))
            plain->setTailCall(false);
    }
}

Value *compare_as_integers(FCmpInst &comparison) {
    IRBuilder<> builder(&comparison);
    Type *real = comparison.getOperand(0)->getType();
    Type *integer = real->getWithNewType(builder.getIntNTy(real->getScalarSizeInBits()));
    Value *infinity = builder.CreateBitCast(ConstantFP::getInfinity(real), integer);
    Value *ranks[2], *is_unordered = ConstantInt::getFalse(comparison.getType());
    for (unsigned side = 0; side < 2; side++) {
        Value *bits = builder.CreateBitCast(comparison.getOperand(side), integer);
        Value *size =
            builder.CreateAnd(bits, APInt::getSignedMaxValue(real->getScalarSizeInBits()));
        ranks[side] =
            builder.CreateSelect(builder.CreateIsNeg(bits), builder.CreateNeg(size), size);
        is_unordered = builder.CreateOr(builder.CreateICmpUGT(size, infinity), is_unordered);
    }
    /* A predicate has a bit for each outcome in which it holds. */
    auto holds_if = [&](CmpInst::Predicate outcome) {
        return ConstantInt::getBool(comparison.getType(), comparison.getPredicate() & outcome);
    };
    Value *if_unequal =
        builder.CreateSelect(builder.CreateICmpSLT(ranks[0], ranks[1]), holds_if(CmpInst::FCMP_OLT),
                             holds_if(CmpInst::FCMP_OGT));
    Value *if_ordered = builder.CreateSelect(builder.CreateICmpEQ(ranks[0], ranks[1]),
                                             holds_if(CmpInst::FCMP_OEQ), if_unequal);
    return builder.CreateSelect(is_unordered, holds_if(CmpInst::FCMP_UNO), if_ordered);
}

} // namespace

/* The supervisor has no floating-point unit, but a comparison needs none. */
void compare_floats_as_integers(Module &module) {
    for (Function &function : module) {
        if (context_of(function) == Context::worker)
            continue;
        for (Instruction &each : make_early_inc_range(instructions(function))) {
            auto *comparison = dyn_cast<FCmpInst>(&each);
            if (!comparison || comparison->getOperand(0)->getType()->getScalarSizeInBits() > 32)
                continue;
            comparison->replaceAllUsesWith(compare_as_integers(*comparison));
            comparison->eraseFromParent();
        }
    }
}

/* The callee gets a pointer and makes its own copy, which the optimiser can often drop. */
void pass_structures_by_pointer(Module &module) {
    for (Function &function : module)
        for (Instruction &each : instructions(function))
            if (auto *call = dyn_cast<CallBase>(&each))
                copy_unnamed_arguments(*call);
    for (Function &function : module)
        copy_parameters(function);
}

/* A worker's function may use aux registers and rpt, so other contexts call copies of their own. */
void clone_for_supervisors(Module &module) {
    SmallVector<Function *, 16> callers;
    for (Function &function : module)
        if (context_of(function) != Context::worker)
            callers.push_back(&function);
    DenseMap<std::pair<Function *, unsigned>, Function *> copies;
    while (!callers.empty()) {
        Function &caller = *callers.pop_back_val();
        for (Instruction &each : instructions(caller)) {
            auto *call = dyn_cast<CallBase>(&each);
            Function *callee = call ? call->getCalledFunction() : nullptr;
            if (!callee || callee->isDeclaration() || callee->isInterposable() ||
                context_of(*callee) != Context::worker)
                continue;
            Function *&copy = copies[{callee, static_cast<unsigned>(context_of(caller))}];
            if (!copy) {
                ValueToValueMapTy values;
                copy = CloneFunction(callee, values);
                copy->setName(callee->getName() +
                              (context_of(caller) == Context::both ? ".both" : ".supervisor"));
                copy->setLinkage(GlobalValue::InternalLinkage);
                copy->setComdat(nullptr);
                copy->addFnAttr(caller.getFnAttribute("target-features"));
                callers.push_back(copy);
            }
            call->setCalledFunction(copy);
        }
    }
}

} // namespace colossus
