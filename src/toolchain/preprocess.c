#include "src/toolchain/preprocess.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "src/support/descriptor.h"
#include "src/support/embedded.h"
#include "src/support/file.h"
#include "src/support/process.h"
#include "src/toolchain/string_list.h"

enum { TIME_LIMIT_MS = 10000, BYTES_A_SECOND = 4 << 20, MEMORY_BYTES = 256 << 20 };

/* With these, GCC or Clang would search other folders, write files, take further options, or word
 * its messages in a way that check_outcome does not know. */
static const char *const hidden_variables[] = {"CPATH=",
                                               "C_INCLUDE_PATH=",
                                               "CPLUS_INCLUDE_PATH=",
                                               "OBJC_INCLUDE_PATH=",
                                               "OBJCPLUS_INCLUDE_PATH=",
                                               "DEPENDENCIES_OUTPUT=",
                                               "SUNPRO_DEPENDENCIES=",
                                               "GCC_COMPARE_DEBUG=",
                                               "GCC_EXTRA_DIAGNOSTIC_OUTPUT=",
                                               "CCC_OVERRIDE_OPTIONS=",
                                               "CC_PRINT_",
                                               "CC_LOG_",
                                               "LANG=",
                                               "LANGUAGE=",
                                               "LC_",
                                               NULL};

/* What the preprocessor is given. */
struct inputs {
    const char *source, *headers;
    const char *empty_source; /* or null; see add_arguments */
};

/* The headers are part of the library, so that it works wherever it is moved or linked. */
extern const struct embedded_file tile_headers_poplar[], tile_headers_arch[];

static const struct {
    const char *name;
    const struct embedded_file *files;
} header_folders[] = {{"poplar", tile_headers_poplar}, {"arch", tile_headers_arch}};

static const char piped_source[] = "input.S";

static bool create_folder(struct string_list *created, struct error *error) {
    char base[PATH_MAX];
    size_t size = sizeof base;
    const char *parent = uv_os_tmpdir(base, &size) == 0 ? base : "/tmp";
    if (!string_list_add(created, "%s%s/ipusim-XXXXXX", path_guard(parent), parent))
        return fail_memory(error);
    if (mkdtemp(created->items[0]))
        return true;
    return fail(error, IPUSIM_IO_ERROR,
                "cannot create %s for the preprocessor; set TMPDIR to a writable folder",
                created->items[0]);
}

static bool create_file(const char *path, const void *data, size_t size, struct error *error) {
    if (!path)
        return fail_memory(error);
    FILE *stream = stream_raise(fopen(path, "wbe"), "wb");
    bool written = stream && fwrite(data, 1, size, stream) == size;
    if (stream && fclose(stream) != 0)
        written = false;
    return written || fail(error, IPUSIM_IO_ERROR, "cannot write %s", path);
}

static bool create_headers(struct string_list *created, struct error *error) {
    for (size_t index = 0; index < COUNT_OF(header_folders); index++) {
        const char *folder =
            string_list_add(created, "%s/%s", created->items[0], header_folders[index].name);
        if (!folder)
            return fail_memory(error);
        if (mkdir(folder, 0700) != 0)
            return fail(error, IPUSIM_IO_ERROR, "cannot create %s", folder);
        for (const struct embedded_file *file = header_folders[index].files; file->name; file++)
            if (!create_file(string_list_add(created, "%s/%s", folder, file->name), file->data,
                             file->size, error))
                return false;
    }
    return true;
}

static void add_arguments(struct string_list *command, const struct inputs *inputs,
                          const struct assembler_options *options) {
    /* Sources write $name where name is a macro, so '$' must not be part of an identifier. */
    static const char *const fixed[] = {"-E",     "-x",        "assembler-with-cpp",
                                        "-undef", "-nostdinc", "-fno-dollars-in-identifiers",
                                        "-w",     "-D__IPU__"};
    for (size_t index = 0; index < COUNT_OF(fixed); index++)
        string_list_add(command, "%s", fixed[index]);
    string_list_add(command, "-D__IPU_ARCH_VERSION__=%d", options->arch);
    string_list_add(command, "-D__IPU_WORKERS__=%u", options_workers(options));
    for (size_t index = 0; index < options->define_count; index++)
        string_list_add(command, "-D%s", *options->defines[index] ? options->defines[index] : "=");
    for (size_t index = 0; index < options->include_folder_count; index++) {
        const char *folder = options->include_folders[index];
        string_list_add(command, "-I%s%s", path_guard(folder), folder);
    }
    string_list_add(command, "-I%s", inputs->headers);
    /* The driver hands the last part of its input's path to the compiler as an argument, where
     * "@name" stands for a file of options. Such a source is included in an empty one. */
    if (inputs->empty_source)
        string_list_add(command, "-include");
    string_list_add(command, "%s%s", path_guard(inputs->source), inputs->source);
    if (inputs->empty_source)
        string_list_add(command, "%s", inputs->empty_source);
}

/* The driver makes each define an argument of its own. */
static bool check_defines(const char *path, const struct assembler_options *options,
                          struct error *error) {
    for (size_t index = 0; index < options->define_count; index++) {
        const char *define = options->defines[index];
        if (*define == '@' || *define == '-')
            return fail_input(error,
                              "%s: cannot define '%s': a macro's name starts with a letter or '_'",
                              path, define);
    }
    return true;
}

static bool run_any_preprocessor(struct string_list *command, const struct process_options *limits,
                                 struct process_result *process, struct error *error) {
    static const char *const usual[] = {"cpp", "cc", "gcc", "clang"};
    const char *chosen = getenv("IPUSIM_CPP");
    bool is_chosen = chosen && *chosen;
    char *placeholder = command->items[0];
    int status = ENOENT;
    for (size_t index = 0; index < (is_chosen ? 1 : COUNT_OF(usual)); index++) {
        command->items[0] = (char *)(is_chosen ? chosen : usual[index]);
        status = process_run(command->items, limits, process);
        if (status == 0 || status == ENOMEM)
            break;
    }
    command->items[0] = placeholder;
    if (status == 0)
        return true;
    if (status == ENOMEM)
        return fail_memory(error);
    char cause[128];
    uv_strerror_r(uv_translate_sys_error(status), cause, sizeof cause);
    return fail(error, IPUSIM_IO_ERROR,
                "cannot start the C preprocessor '%s': %s; install cpp or name one in IPUSIM_CPP",
                is_chosen ? chosen : usual[0], cause);
}

static bool check_outcome(const char *path, const struct process_options *limits,
                          const struct process_result *process, struct error *error) {
    if (process->output.failed || process->messages.failed)
        return fail_memory(error);
    if (process->succeeded)
        return true;
    const char *messages = buffer_text(&process->messages);
    /* GCC's driver reports what became of the program that did the work. */
    if (process->over_limit || strstr(messages, "Killed signal") ||
        strstr(messages, "out of memory") || strstr(messages, "memory exhausted"))
        return fail_input(error,
                          "%s: preprocessing goes beyond the limit of %u s, %d MiB of memory or "
                          "%zu MiB of text",
                          path, limits->cpu_seconds, MEMORY_BYTES >> 20,
                          limits->output_bytes >> 20);
    const char *ending = strstr(messages, "compilation terminated");
    size_t length = ending ? (size_t)(ending - messages) : process->messages.size;
    while (length && messages[length - 1] == '\n')
        length--;
    int shown = (int)min_u64(length, 4000);
    if (!strstr(messages, path_basename(path)))
        return fail_input(error, "%s: the C preprocessor failed: %.*s", path, shown, messages);
    return fail_input(error, "%.*s", shown, messages);
}

static bool run(const char *path, const struct inputs *inputs,
                const struct assembler_options *options, const struct process_options *limits,
                struct process_result *process, struct error *error) {
    struct string_list command = {0};
    string_list_add(&command, "cpp");
    add_arguments(&command, inputs, options);
    bool ok = command.failed ? fail_memory(error)
                             : run_any_preprocessor(&command, limits, process, error) &&
                                   check_outcome(path, limits, process, error);
    string_list_free(&command);
    return ok;
}

static bool create_inputs(const char *path, const struct buffer *source,
                          struct string_list *created, struct inputs *inputs, struct error *error) {
    if (!create_folder(created, error) || !create_headers(created, error))
        return false;
    *inputs = (struct inputs){.source = path, .headers = created->items[0]};
    /* The child has other descriptors than ours, and a pipe has been read already. */
    if (!file_is_regular(path) || strncmp(path, "/dev/", 5) == 0 ||
        strncmp(path, "/proc/self/fd/", 14) == 0) {
        inputs->source = string_list_add(created, "%s/%s", inputs->headers, piped_source);
        return create_file(inputs->source, buffer_text(source), source->size, error);
    }
    if (*path_basename(path) != '@')
        return true;
    inputs->empty_source = string_list_add(created, "%s/%s", inputs->headers, piped_source);
    return create_file(inputs->empty_source, "", 0, error);
}

bool preprocess(const char *path, const struct buffer *source,
                const struct assembler_options *options, size_t limit, struct preprocessed *result,
                struct error *error) {
    struct string_list created = {0};
    struct process_options limits = {.elapsed_ms = TIME_LIMIT_MS,
                                     .cpu_seconds = 1 + (unsigned)(source->size / BYTES_A_SECOND),
                                     .memory_bytes = MEMORY_BYTES,
                                     .output_bytes = limit,
                                     .hidden_variables = hidden_variables};
    struct process_result process = {0};
    struct inputs inputs = {0};
    bool ok = check_defines(path, options, error) &&
              create_inputs(path, source, &created, &inputs, error) &&
              run(path, &inputs, options, &limits, &process, error);
    if (ok) {
        result->header_folder = strdup(created.items[0]);
        ok = result->header_folder || fail_memory(error);
    }
    result->text = process.output;
    buffer_free(&process.messages);
    for (size_t index = created.count; index-- > 0;)
        (void)remove(created.items[index]);
    string_list_free(&created);
    return ok;
}

void preprocessed_free(struct preprocessed *result) {
    buffer_free(&result->text);
    free(result->header_folder);
}
