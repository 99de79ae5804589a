#include "src/toolchain/preprocess.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "src/support/embedded.h"
#include "src/support/file.h"
#include "src/toolchain/process.h"

enum { TIME_LIMIT_MS = 10000, BYTES_A_SECOND = 4 << 20 };

/* The headers are part of the library, so that it works wherever it is moved or linked. */
extern const struct embedded_file tile_headers_poplar[], tile_headers_arch[];

static const struct {
    const char *name;
    const struct embedded_file *files;
} header_folders[] = {{"poplar", tile_headers_poplar}, {"arch", tile_headers_arch}};

static const char piped_source[] = "input.S";

struct strings {
    char **items;
    size_t count, capacity;
    bool failed;
};

__attribute__((format(printf, 2, 3))) static const char *add(struct strings *list,
                                                             const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    /* One spare entry ends the list with a null. */
    if (text.failed || !ARRAY_RESERVE(*list, list->count + 2)) {
        buffer_free(&text);
        list->failed = true;
        return NULL;
    }
    list->items[list->count++] = text.data;
    list->items[list->count] = NULL;
    return text.data;
}

static void free_strings(struct strings *list) {
    for (size_t index = 0; index < list->count; index++)
        free(list->items[index]);
    free(list->items);
}

static bool create_folder(struct strings *created, struct error *error) {
    char base[PATH_MAX];
    size_t size = sizeof base;
    if (!add(created, "%s/ipusim-XXXXXX", uv_os_tmpdir(base, &size) == 0 ? base : "/tmp"))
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
    FILE *stream = fopen(path, "wbe");
    bool written = stream && fwrite(data, 1, size, stream) == size;
    if (stream && fclose(stream) != 0)
        written = false;
    return written || fail(error, IPUSIM_IO_ERROR, "cannot write %s", path);
}

static bool create_headers(struct strings *created, struct error *error) {
    for (size_t index = 0; index < COUNT_OF(header_folders); index++) {
        const char *folder = add(created, "%s/%s", created->items[0], header_folders[index].name);
        if (!folder)
            return fail_memory(error);
        if (mkdir(folder, 0700) != 0)
            return fail(error, IPUSIM_IO_ERROR, "cannot create %s", folder);
        for (const struct embedded_file *file = header_folders[index].files; file->name; file++)
            if (!create_file(add(created, "%s/%s", folder, file->name), file->data, file->size,
                             error))
                return false;
    }
    return true;
}

static void add_arguments(struct strings *command, const char *path, const char *headers,
                          const struct assembler_options *options) {
    /* Sources write $name where name is a macro, so '$' must not be part of an identifier. */
    static const char *const fixed[] = {"-E",     "-x",        "assembler-with-cpp",
                                        "-undef", "-nostdinc", "-fno-dollars-in-identifiers",
                                        "-w",     "-D__IPU__"};
    for (size_t index = 0; index < COUNT_OF(fixed); index++)
        add(command, "%s", fixed[index]);
    add(command, "-D__IPU_ARCH_VERSION__=%d", options->arch);
    for (size_t index = 0; index < options->define_count; index++)
        add(command, "-D%s", *options->defines[index] ? options->defines[index] : "=");
    /* A leading '-', '@' or '=' would make a path mean something else. */
    for (size_t index = 0; index < options->include_folder_count; index++) {
        const char *folder = options->include_folders[index];
        add(command, "-I%s%s", strchr("-@=", *folder) ? "./" : "", folder);
    }
    add(command, "-I%s", headers);
    add(command, "%s%s", strchr("-@", *path) ? "./" : "", path);
}

static bool run_any_preprocessor(struct strings *command, struct process *process,
                                 struct error *error) {
    static const char *const usual[] = {"cpp", "cc", "gcc", "clang"};
    const char *chosen = getenv("IPUSIM_CPP");
    bool is_chosen = chosen && *chosen;
    char *placeholder = command->items[0];
    int status = UV_ENOENT;
    for (size_t index = 0; index < (is_chosen ? 1 : COUNT_OF(usual)) && status; index++) {
        command->items[0] = (char *)(is_chosen ? chosen : usual[index]);
        status = process_run(command->items, process);
    }
    command->items[0] = placeholder;
    if (status == 0)
        return true;
    return fail(error, IPUSIM_IO_ERROR,
                "cannot start the C preprocessor '%s': %s; install cpp or name one in IPUSIM_CPP",
                is_chosen ? chosen : usual[0], uv_strerror(status));
}

static bool check_outcome(const char *path, struct process *process, struct error *error) {
    if (process->output.failed || process->messages.failed)
        return fail_memory(error);
    if (process->succeeded && !process->over_limit)
        return true;
    const char *messages = buffer_text(&process->messages);
    /* GCC's driver reports what became of the program that did the work. */
    if (process->over_limit || strstr(messages, "Killed signal") ||
        strstr(messages, "out of memory") || strstr(messages, "memory exhausted"))
        return fail_input(error,
                          "%s: preprocessing goes beyond the limit of %u s, %d MiB of memory or "
                          "%zu MiB of text",
                          path, process->cpu_seconds, PROCESS_MAX_BYTES >> 20,
                          process->output_limit >> 20);
    const char *ending = strstr(messages, "compilation terminated");
    size_t length = ending ? (size_t)(ending - messages) : process->messages.size;
    while (length && messages[length - 1] == '\n')
        length--;
    int shown = (int)min_u64(length, 4000);
    if (!strstr(messages, path_basename(path)))
        return fail_input(error, "%s: the C preprocessor failed: %.*s", path, shown, messages);
    return fail_input(error, "%.*s", shown, messages);
}

static bool run(const char *path, const char *input, const char *headers,
                const struct assembler_options *options, struct process *process,
                struct error *error) {
    struct strings command = {0};
    add(&command, "cpp");
    add_arguments(&command, input, headers, options);
    bool ok = command.failed ? fail_memory(error)
                             : run_any_preprocessor(&command, process, error) &&
                                   check_outcome(path, process, error);
    free_strings(&command);
    return ok;
}

bool preprocess(const char *path, const struct buffer *source,
                const struct assembler_options *options, size_t limit, struct preprocessed *result,
                struct error *error) {
    struct strings created = {0};
    struct process process = {.output_limit = limit,
                              .cpu_seconds = 1 + (unsigned)(source->size / BYTES_A_SECOND),
                              .time_limit_ms = TIME_LIMIT_MS};
    const char *input = path;
    bool ok = create_folder(&created, error) && create_headers(&created, error);
    /* The child has other descriptors than ours, and a pipe has been read already. */
    if (ok && (!file_is_regular(path) || strncmp(path, "/dev/", 5) == 0)) {
        input = add(&created, "%s/%s", created.items[0], piped_source);
        ok = create_file(input, buffer_text(source), source->size, error);
    }
    ok = ok && run(path, input, created.items[0], options, &process, error);
    if (ok) {
        result->header_folder = strdup(created.items[0]);
        ok = result->header_folder || fail_memory(error);
    }
    result->text = process.output;
    buffer_free(&process.messages);
    for (size_t index = created.count; index-- > 0;)
        (void)remove(created.items[index]);
    free_strings(&created);
    return ok;
}

void preprocessed_free(struct preprocessed *result) {
    buffer_free(&result->text);
    free(result->header_folder);
}
