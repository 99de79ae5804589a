#pragma once

namespace poplar {

enum class CodeletFileType {
    PreprocessedAsmSource,
    AsmSource,
    CSource,
    CppSource,
    IrSource,
    Object,
    Auto
};

} // namespace poplar
