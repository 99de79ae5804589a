/* The order of the passes on LLVM's IR. target_machine.cpp lists those that follow. */
#include "src/cc/colossus/backend.h"

#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Vectorize/LoopVectorize.h"

#include "src/cc/colossus/passes.h"
#include "src/cc/colossus/target_machine.h"

namespace colossus {

const char *const triple = "colossus-graphcore-elf";
const char *const data_layout =
    "e-m:e-p:32:32-i1:8:32-i8:8:32-i16:16:32-i64:32-i128:64-f64:32-f128:64-v128:64-a:0:32-n32-S64";

namespace {

/* Runs one of the functions of passes.h. */
struct FunctionStep : PassInfoMixin<FunctionStep> {
    using Work = PreservedAnalyses (*)(Function &, FunctionAnalysisManager &);
    explicit FunctionStep(Work work) : work(work) {}
    PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) const {
        return work(function, analyses);
    }
    Work work;
};

void optimise(Module &module, TargetMachine &machine, OptimizationLevel level) {
    bool vectorises = level.getSpeedupLevel() > 1;
    PipelineTuningOptions tuning;
    tuning.LoopVectorization = tuning.LoopInterleaving = false;
    tuning.SLPVectorization = vectorises;
    PassBuilder builder(&machine, tuning);
    LoopAnalysisManager loops;
    FunctionAnalysisManager functions;
    CGSCCAnalysisManager cycles;
    ModuleAnalysisManager modules;
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(cycles);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, cycles, modules);
    if (level == OptimizationLevel::O0) {
        builder.buildO0DefaultPipeline(level).run(module, modules);
        return;
    }
    if (vectorises)
        builder.registerVectorizerStartEPCallback(
            [](FunctionPassManager &passes, OptimizationLevel) {
                passes.addPass(LoopSimplifyPass());
                passes.addPass(FunctionStep(choose_vector_loops));
                passes.addPass(LoopVectorizePass());
                passes.addPass(FunctionStep(guard_vector_loops));
            });
    ModulePassManager passes = builder.buildPerModuleDefaultPipeline(level);
    passes.addPass(createModuleToFunctionPassAdaptor(LoopSimplifyPass()));
    passes.addPass(createModuleToFunctionPassAdaptor(FunctionStep(prepare_loops)));
    passes.run(module, modules);
}

} // namespace

bool compile_module(Module &module, const CodeOptions &options, raw_pwrite_stream &assembly) {
    std::unique_ptr<TargetMachine> machine = create_target_machine(options);
    module.setTargetTriple(triple);
    module.setDataLayout(data_layout);
    /* guard_vector_loops knows the vectoriser's loops by their names. */
    module.getContext().setDiscardValueNames(false);
    pass_structures_by_pointer(module);
    clone_for_supervisors(module);
    optimise(module, *machine, options.level);
    compare_floats_as_integers(module);
    if (!check_module(module))
        return false;
    if (!options.debug_info)
        StripDebugInfo(module);
    legacy::PassManager passes;
    passes.add(new TargetLibraryInfoWrapperPass(Triple(triple)));
    if (machine->addPassesToEmitFile(passes, assembly, nullptr, CGFT_AssemblyFile))
        return false;
    passes.run(module);
    return true;
}

} // namespace colossus
