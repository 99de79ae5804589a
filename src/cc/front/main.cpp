/* ipusim-cc turns one file of C, C++ or LLVM IR into assembly. The library starts it.
 *
 *     source -> c_family.cpp, with tile_target.cpp and vertices.cpp -> IR -> ir.cpp -> ../colossus
 */
#include <csignal>
#include <cstring>

#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/thread.h>
#include <unistd.h>

#include "unit.h"

using namespace llvm;

namespace tile {
namespace {

/* Clang and LLVM recurse once for each level of a program's nesting. */
constexpr unsigned stack_bytes = 64 << 20, stack_margin = 1 << 20;
uintptr_t stack_top;

[[noreturn]] void leave(ExitStatus status, const char *message, const char *detail = "") {
    for (const char *text : {message, detail, "\n"})
        if (write(STDERR_FILENO, text, strlen(text)) < 0)
            break;
    _exit(status);
}

void on_bad_address(int, siginfo_t *info, void *) {
    uintptr_t depth = stack_top - reinterpret_cast<uintptr_t>(info->si_addr);
    if (depth > stack_bytes - stack_margin && depth < stack_bytes + stack_margin)
        leave(REFUSED, "error: the program is nested too deeply for the compiler");
    leave(OUR_FAULT, "internal error: the compiler used a bad address");
}

void watch_stack() {
    static char handler_stack[64 << 10];
    stack_top = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    stack_t other = {};
    other.ss_sp = handler_stack;
    other.ss_size = sizeof handler_stack;
    sigaltstack(&other, nullptr);
    struct sigaction action = {};
    action.sa_sigaction = on_bad_address;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGSEGV, &action, nullptr);
}

void catch_failures() {
    install_fatal_error_handler([](void *, const char *reason, bool) {
        bool lacks_memory = strstr(reason, "pthread_create");
        leave(lacks_memory ? OUT_OF_MEMORY : OUR_FAULT, "internal error: ", reason);
    });
    install_bad_alloc_error_handler(
        [](void *, const char *, bool) { leave(OUT_OF_MEMORY, "error: out of memory"); });
    std::set_new_handler([] { leave(OUT_OF_MEMORY, "error: out of memory"); });
}

bool read_source(Unit &unit) {
    const Request &request = unit.request;
    auto contents = request.reads_standard_input ? MemoryBuffer::getSTDIN()
                                                 : MemoryBuffer::getFileAsStream(request.source);
    if (!contents) {
        errs() << "error: cannot read " << request.source << ": " << contents.getError().message()
               << "\n";
        return false;
    }
    unit.source = MemoryBuffer::getMemBufferCopy((*contents)->getBuffer(), request.source);
    return true;
}

bool write_product(const Unit &unit, StringRef product) {
    Error failure = writeToOutput(unit.request.output, [&](raw_ostream &out) {
        out << product;
        if (unit.request.lists_inputs)
            unit.inputs->print(out << '\0');
        out.flush();
        return Error::success();
    });
    if (!failure)
        return true;
    errs() << "error: " << toString(std::move(failure)) << "\n";
    return false;
}

bool compile(Unit &unit) {
    const Request &request = unit.request;
    StringRef name = request.source;
    bool is_ir = name.endswith(".ll") || name.endswith(".bc");
    if (!read_source(unit) || !(is_ir ? read_ir(unit) : read_c_family(unit)))
        return false;
    if (request.product == Product::preprocessed || request.product == Product::nothing)
        return write_product(unit, unit.text);
    SmallString<0> assembly;
    raw_svector_ostream stream(assembly);
    return generate_code(unit, stream) && write_product(unit, assembly);
}

} // namespace
} // namespace tile

int main(int argc, char **argv) {
    using namespace tile;
    catch_failures();
    Request request;
    if (!parse_request(argc, argv, request))
        return REFUSED;
    llvm::thread(std::optional<unsigned>(stack_bytes), [&] {
        watch_stack();
        LLVMContext context;
        Unit unit = {request, context, makeIntrusiveRefCnt<Inputs>(), nullptr, nullptr, ""};
        /* Freeing what was built would only take time. */
        _exit(compile(unit) ? COMPILED : REFUSED);
    }).join();
    return OUR_FAULT;
}
