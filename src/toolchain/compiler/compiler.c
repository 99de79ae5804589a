/* Starts the compiler within its limits, unless the cache has the answer. */
#include "src/toolchain/compiler/compiler.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "src/support/file.h"
#include "src/support/process.h"
#include "src/toolchain/compiler/cache.h"
#include "src/toolchain/string_list.h"

enum { DEFAULT_SECONDS = 300, DEFAULT_MEBIBYTES = 4096, MOST_OF_A_LIMIT = 1000000 };
/* The limit of elapsed time allows for a busy host. */
enum { ELAPSED_MS_FOR_A_SECOND = 20000 };
/* The exit statuses of ipusim-cc, and that of a program whose libraries cannot be loaded. */
enum { COMPILER_REFUSED = 2, COMPILER_OUT_OF_MEMORY = 4, COMPILER_NOT_LOADED = 127 };

/* With these Clang would search other folders, write files or take further options. */
static const char *const hidden_variables[] = {
    "CPATH=",    "C_INCLUDE_PATH=", "CPLUS_INCLUDE_PATH=", "OBJC",      "CCC_",
    "CC_PRINT_", "CC_LOG_",         "SOURCE_DATE_EPOCH=",  "RC_DEBUG_", NULL};

static const struct assembler_options defaults;

/* The ending that the path has, in small or capital letters, or null. */
static const char *language_suffix(const char *path) {
    static const char *const suffixes[] = {".c", ".cpp", ".cc", ".cxx", ".ll", ".bc"};
    const char *ending = strrchr(path, '.');
    for (size_t index = 0; ending && index < COUNT_OF(suffixes); index++)
        if (strcasecmp(ending, suffixes[index]) == 0)
            return suffixes[index];
    return NULL;
}

bool compiler_takes(const char *path) { return language_suffix(path) != NULL; }

/* ".C" is C++ on Unix and C on Windows, so capitals are not guessed at. */
static bool check_suffix(const char *path, struct error *error) {
    const char *suffix = language_suffix(path);
    return !suffix || path_has_suffix(path, suffix) ||
           fail_input(error,
                      "%s: the ending of a source's name gives its language, and must be in small "
                      "letters: .c for C, .cpp for C++, .ll or .bc for LLVM IR",
                      path);
}

static bool read_source(const char *path, struct buffer *source, struct error *error) {
    return path_has_suffix(path, ".bc")
               ? file_read(path, OBJECT_MAX_FILE_BYTES, source, error)
               : file_read_text(path, OBJECT_MAX_FILE_BYTES, source, error);
}

static bool read_limit(const char *variable, unsigned *limit, struct error *error) {
    const char *text = getenv(variable);
    if (!text || !*text)
        return true;
    char *end;
    unsigned long value = strtoul(text, &end, 10);
    *limit = (unsigned)value;
    return (!*end && value >= 1 && value <= MOST_OF_A_LIMIT) ||
           fail_input(error, "%s must be a whole number from 1 to %d, not '%s'", variable,
                      MOST_OF_A_LIMIT, text);
}

static bool read_limits(struct process_options *limits, struct error *error) {
    unsigned seconds = DEFAULT_SECONDS, mebibytes = DEFAULT_MEBIBYTES;
    if (!read_limit("IPUSIM_CC_SECONDS", &seconds, error) ||
        !read_limit("IPUSIM_CC_MEBIBYTES", &mebibytes, error))
        return false;
    *limits = (struct process_options){.elapsed_ms = (uint64_t)seconds * ELAPSED_MS_FOR_A_SECOND,
                                       .cpu_seconds = seconds,
                                       .memory_bytes = (uint64_t)mebibytes << 20,
                                       .output_bytes = OBJECT_MAX_FILE_BYTES,
                                       .hidden_variables = hidden_variables};
    return true;
}

static bool make_command(const char *path, const struct assembler_options *options,
                         struct string_list *command, struct error *error) {
    char *program = compiler_home_path("ipusim-cc");
    if (!program)
        return fail_input(error,
                          "%s: this ipusim has no compiler for C, C++ or LLVM IR. Build it with "
                          "tools/build-ipusim compiler, or configure with -Dcompiler=enabled; "
                          "assembly, ELF and .gp files need none",
                          path);
    string_list_add(command, "%s", program);
    free(program);
    string_list_add(command, "--list-inputs");
    string_list_add(command, "--cpu=ipu%d", options->arch ? (int)options->arch : ISA_IPU2);
    string_list_add(command, "--workers=%u", options_workers(options));
    for (size_t index = 0; index < options->define_count; index++)
        string_list_add(command, "-D%s", *options->defines[index] ? options->defines[index] : "=");
    for (size_t index = 0; index < options->include_folder_count; index++) {
        const char *folder = options->include_folders[index];
        string_list_add(command, "-I%s%s", *folder ? path_guard(folder) : ".", folder);
    }
    for (size_t index = 0; index < options->compiler_flag_count; index++)
        string_list_add(command, "%s", options->compiler_flags[index]);
    string_list_add(command, "%s%s", *path == '-' ? "./" : "", path);
    return !command->failed || fail_memory(error);
}

/* Headers are not part of the key: an entry lists them, and is checked against them. */
static struct digest key_of(const struct string_list *command, const struct buffer *source) {
    struct digest key = {0};
    struct stat program = {0};
    (void)stat(command->items[0], &program);
    digest_add(&key, (uint64_t)program.st_size);
    digest_add(&key, (uint64_t)program.st_mtim.tv_sec);
    digest_add(&key, (uint64_t)program.st_mtim.tv_nsec);
    for (size_t index = 0; index < command->count; index++)
        digest_add_text(&key, command->items[index]);
    digest_add_bytes(&key, source->data, source->size);
    return key;
}

static bool check_outcome(const char *path, const struct process_options *limits,
                          const struct process_result *process, struct error *error) {
    if (process->output.failed || process->messages.failed)
        return fail_memory(error);
    if (process->succeeded)
        return true;
    if (process->over_limit || process->exit_status == COMPILER_OUT_OF_MEMORY)
        return fail_input(
            error,
            "%s: compiling goes beyond the limit of %u s, %u MiB of memory or %zu MiB "
            "of text; IPUSIM_CC_SECONDS and IPUSIM_CC_MEBIBYTES change the first two",
            path, limits->cpu_seconds, (unsigned)(limits->memory_bytes >> 20),
            limits->output_bytes >> 20);
    const char *messages = buffer_text(&process->messages);
    int length = (int)process->messages.size;
    while (length && messages[length - 1] == '\n')
        length--;
    if (process->exit_status == COMPILER_REFUSED)
        return fail_input(error, "%s does not compile:\n%.*s", path, length, messages);
    if (process->exit_status == COMPILER_NOT_LOADED)
        return fail(error, IPUSIM_IO_ERROR, "cannot start the compiler: %.*s", length, messages);
    return fail(error, IPUSIM_INTERNAL_ERROR, "%s: the compiler failed (%s %d)%s%.*s", path,
                process->signal ? "signal" : "status",
                process->signal ? process->signal : process->exit_status, length ? ":\n" : "",
                length, messages);
}

static bool fail_start(const char *program, int cause, struct error *error) {
    char text[128];
    uv_strerror_r(uv_translate_sys_error(cause), text, sizeof text);
    return cause == ENOMEM ? fail_memory(error)
                           : fail(error, IPUSIM_IO_ERROR, "cannot start %s: %s", program, text);
}

/* The compiler prints the assembly, a null, and the list of its inputs. */
static bool take_result(const struct process_result *process, struct compilation *compilation,
                        struct error *error) {
    const char *output = buffer_text(&process->output);
    size_t length = strlen(output);
    buffer_append(&compilation->assembly, output, length);
    if (length < process->output.size)
        buffer_append(&compilation->inputs, output + length + 1, process->output.size - length - 1);
    buffer_puts(&compilation->warnings, buffer_text(&process->messages));
    return !(compilation->assembly.failed || compilation->inputs.failed ||
             compilation->warnings.failed) ||
           fail_memory(error);
}

/* The compiler gets the very bytes that the key has, even if they came from a pipe. */
static bool run(const char *path, const struct buffer *source, struct string_list *command,
                struct compilation *compilation, struct error *error) {
    struct process_options limits;
    struct process_result process = {0};
    if (!read_limits(&limits, error))
        return false;
    limits.input = source;
    if (!string_list_add(command, "--from-input"))
        return fail_memory(error);
    int cause = process_run(command->items, &limits, &process);
    bool ok = cause ? fail_start(command->items[0], cause, error)
                    : check_outcome(path, &limits, &process, error) &&
                          take_result(&process, compilation, error);
    process_result_free(&process);
    return ok;
}

static bool compile(const char *path, const struct buffer *source,
                    const struct assembler_options *options, struct compilation *compilation,
                    struct error *error) {
    struct string_list command = {0};
    bool ok = check_suffix(path, error) && make_command(path, options, &command, error);
    struct digest key = ok ? key_of(&command, source) : (struct digest){0};
    if (ok && !cache_find(key, compilation)) {
        ok = run(path, source, &command, compilation, error);
        if (ok)
            cache_store(key, compilation);
    }
    string_list_free(&command);
    return ok && compilation_note_inputs(compilation, error);
}

bool compile_to_assembly(const char *path, const struct buffer *text,
                         const struct assembler_options *options, struct buffer *assembly,
                         struct error *error) {
    struct buffer source = {0};
    struct compilation compilation = {0};
    if (!options)
        options = &defaults;
    bool ok = (text || read_source(path, &source, error)) &&
              compile(path, text ? text : &source, options, &compilation, error);
    if (ok && options->warnings)
        buffer_puts(options->warnings, buffer_text(&compilation.warnings));
    if (ok)
        buffer_puts(assembly, buffer_text(&compilation.assembly));
    compilation_free(&compilation);
    buffer_free(&source);
    return ok && (!assembly->failed || fail_memory(error));
}

static bool assemble(const char *path, const struct buffer *assembly, enum isa_arch arch,
                     struct object **object, struct error *error) {
    struct assembler_options options = {.arch = arch, .is_compiled = true};
    return assemble_text(path, buffer_text(assembly), assembly->size, &options, object, error);
}

/* Only with -g does the assembler know the source line of the inline assembly that it refuses. */
static void locate_refusal(const char *path, const struct buffer *source,
                           struct assembler_options options, struct error *error) {
    struct string_list flags = {0};
    for (size_t index = 0; index < options.compiler_flag_count; index++)
        string_list_add(&flags, "%s", options.compiler_flags[index]);
    string_list_add(&flags, "-g");
    options.compiler_flags = (const char *const *)flags.items;
    options.compiler_flag_count = flags.count;
    options.warnings = NULL;
    struct buffer assembly = {0};
    struct object *object = NULL;
    struct error located = {0};
    if (!flags.failed && compile_to_assembly(path, source, &options, &assembly, &located) &&
        !assemble(path, &assembly, options.arch, &object, &located)) {
        error_clear(error);
        error_move(error, &located);
    }
    error_clear(&located);
    object_free(object);
    buffer_free(&assembly);
    string_list_free(&flags);
}

bool compile_to_object(const char *path, const struct buffer *text,
                       const struct assembler_options *options, struct object **object,
                       struct error *error) {
    struct buffer file = {0}, assembly = {0};
    const struct buffer *source = text ? text : &file;
    *object = NULL;
    if (!options)
        options = &defaults;
    if ((text || read_source(path, &file, error)) &&
        compile_to_assembly(path, source, options, &assembly, error) &&
        !assemble(path, &assembly, options->arch, object, error))
        locate_refusal(path, source, *options, error);
    buffer_free(&assembly);
    buffer_free(&file);
    return *object != NULL;
}
