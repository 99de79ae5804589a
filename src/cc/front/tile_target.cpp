#include "tile_target.h"

#include <deque>

#include <clang/Basic/Builtins.h>
#include <clang/Basic/MacroBuilder.h>
#include <clang/Basic/TargetInfo.h>

#include "src/cc/colossus/backend.h"

using namespace clang;

namespace tile {
namespace {

class TileTarget : public TargetInfo {
  public:
    TileTarget(const TargetInfo &stand_in, const Request &request)
        : TransferrableTargetInfo(stand_in), TargetInfo(stand_in), request(request) {
        describe_types();
        name_registers();
        resetDataLayout(colossus::data_layout);
        NoAsmVariants = true; /* braces enclose a bundle */

        /* A function with no target attribute gets these features. */
        TargetOptions &options = getTargetOpts();
        options.CPU = request.cpu;
        options.FeatureMap["both"] = true;
        options.FeatureMap[request.for_supervisor ? "supervisor" : "worker"] = true;
        if (request.for_supervisor)
            options.Features = {"+supervisor"};
        else if (request.for_both)
            options.Features = {"+both"};
    }

    void getTargetDefines(const LangOptions &, MacroBuilder &macros) const override {
        for (const char *name : {"__IPU__", "__POPC__", "__ipusim__", "__ELF__"})
            macros.defineMacro(name);
        macros.defineMacro("__IPU_ARCH_VERSION__",
                           StringRef(request.cpu).drop_front(strlen("ipu")));
        macros.defineMacro("__IPU_WORKERS__", request.workers);
        macros.defineMacro("__IPU_REPEAT_COUNT_SIZE__", "16");
        if (request.for_supervisor)
            macros.defineMacro("__SUPERVISOR__");
    }

    bool isValidFeatureName(StringRef name) const override {
        return name == "worker" || name == "supervisor" || name == "both";
    }
    bool isValidCPUName(StringRef name) const override { return name == request.cpu; }
    bool hasBitIntType() const override { return true; }
    bool useFP16ConversionIntrinsics() const override { return false; }
    BuiltinVaListKind getBuiltinVaListKind() const override { return VoidPtrBuiltinVaList; }

    /* The __builtin_ipu functions are inline assembly in a header. */
    ArrayRef<Builtin::Info> getTargetBuiltins() const override { return {}; }
    /* There are no letters but the general ones: with `r`, the operand's type picks the register.
     */
    bool validateAsmConstraint(const char *&, ConstraintInfo &) const override { return false; }
    const char *getClobbers() const override { return ""; }
    ArrayRef<const char *> getGCCRegNames() const override { return registers; }
    ArrayRef<GCCRegAlias> getGCCRegAliases() const override { return aliases; }

  private:
    void describe_types() {
        LongLongWidth = LongLongAlign = 64;
        IntMaxType = Int64Type = SignedLongLong;
        WIntType = UnsignedInt;
        DoubleWidth = LongDoubleWidth = 64;
        DoubleAlign = LongDoubleAlign = 32;
        DoubleFormat = LongDoubleFormat = &llvm::APFloat::IEEEdouble();
        HasLegalHalfType = HalfArgsAndReturns = HasFloat16 = true;
        MaxVectorAlign = 64;
        MaxAtomicPromoteWidth = MaxAtomicInlineWidth = 32;
        UseZeroLengthBitfieldAlignment = true;
    }

    const char *keep(std::string name) { return names.emplace_back(std::move(name)).c_str(); }

    void add_register(const std::string &name) {
        registers.push_back(keep("$" + name));
        aliases.push_back({{keep(name)}, registers.back()});
    }

    void name_registers() {
        for (const std::string file : {"m", "a"})
            for (int number = 0; number < 16; number++)
                add_register(file + std::to_string(number));
        for (const char *group : {"m0:1", "m2:3", "m4:5", "m6:7", "m8:9", "m10:11", "a0:1", "a2:3",
                                  "a4:5", "a6:7", "a0:3", "a4:7"})
            add_register(group);
        static const char *const other_names[][2] = {{"$bp", "$m8"},
                                                     {"$fp", "$m9"},
                                                     {"$lr", "$m10"},
                                                     {"$sp", "$m11"},
                                                     {"$mworker_base", "$m12"},
                                                     {"$mvertex_base", "$m13"},
                                                     {"$mzero", "$m15"},
                                                     {"$azero", "$a15"}};
        for (const auto &[other, name] : other_names)
            aliases.push_back({{other}, name});
    }

    const Request &request;
    std::deque<std::string> names;
    std::vector<const char *> registers;
    std::vector<GCCRegAlias> aliases;
};

} // namespace

TargetInfo *create_tile_target(const TargetInfo &stand_in, const Request &request) {
    return new TileTarget(stand_in, request);
}

} // namespace tile
