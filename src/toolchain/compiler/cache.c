#include "src/toolchain/compiler/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "src/support/file.h"
#include "src/toolchain/object.h"

/* Each of the folders is trimmed on its own, so that no store has to list the whole cache. */
enum { FOLDERS = 16, FOLDER_BYTES = 16 << 20, BLOCK_BYTES = 4096, KEY_DIGITS = 32, PARTS = 3 };

static const char format[16] = "ipusim-cache/1\n";

/* The parts of a compilation follow it. */
struct header {
    char format[sizeof format];
    struct digest parts, inputs;
    uint64_t sizes[PARTS];
};

void compilation_free(struct compilation *compilation) {
    buffer_free(&compilation->assembly);
    buffer_free(&compilation->warnings);
    buffer_free(&compilation->inputs);
}

/* The first for a null `input`, and null after the last. */
static const char *next_input(const struct buffer *inputs, const char *input) {
    size_t at = input ? (size_t)(input - inputs->data) + strlen(input) + 1 : 0;
    return at < inputs->size ? inputs->data + at : NULL;
}

static const char *input_path(const char *input) {
    const char *blank = strchr(input, ' ');
    return blank ? blank + 1 : "";
}

static bool was_read(const char *input) { return *input != '-' && *input != '+'; }

bool compilation_note_inputs(const struct compilation *compilation, struct error *error) {
    for (const char *input = NULL; (input = next_input(&compilation->inputs, input));) {
        if (was_read(input) && !ledger_note(input_path(input), FILE_SOURCE, error))
            return false;
    }
    return true;
}

static bool read_quietly(const char *path, struct buffer *contents) {
    struct error ignored = {0};
    bool ok = file_is_regular(path) && file_read(path, OBJECT_MAX_FILE_BYTES, contents, &ignored);
    error_clear(&ignored);
    return ok;
}

/* False if the input is no longer what the compiler saw, as when it changed during the work. */
static bool digest_input(const char *input, struct digest *digest) {
    if (!was_read(input))
        return (access(input_path(input), F_OK) == 0) == (*input == '+');
    struct buffer contents = {0};
    bool ok = read_quietly(input_path(input), &contents) &&
              crc32_z(0, (const Bytef *)buffer_text(&contents), contents.size) ==
                  strtoul(input, NULL, 16);
    digest_add_bytes(digest, contents.data, contents.size);
    buffer_free(&contents);
    return ok;
}

static bool make_header(const struct compilation *compilation, struct header *header) {
    const struct buffer *parts[PARTS] = {&compilation->assembly, &compilation->warnings,
                                         &compilation->inputs};
    *header = (struct header){0};
    memcpy(header->format, format, sizeof format);
    for (size_t index = 0; index < PARTS; index++) {
        if (parts[index]->failed)
            return false;
        header->sizes[index] = parts[index]->size;
        digest_add_bytes(&header->parts, parts[index]->data, parts[index]->size);
    }
    for (const char *input = NULL; (input = next_input(&compilation->inputs, input));) {
        if (!digest_input(input, &header->inputs))
            return false;
    }
    return true;
}

static bool entry_path(struct digest key, struct buffer *path) {
    const char *chosen = getenv("IPUSIM_CACHE"), *shared = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (chosen && strcmp(chosen, "off") == 0)
        return false;
    if (chosen && *chosen)
        buffer_puts(path, chosen);
    else if (shared && *shared == '/')
        buffer_printf(path, "%s/ipusim", shared);
    else if (home && *home == '/')
        buffer_printf(path, "%s/.cache/ipusim", home);
    else
        return false;
    buffer_printf(path, "/cc-%x/%016" PRIx64 "%016" PRIx64, (unsigned)(key.low % FOLDERS), key.high,
                  key.low);
    return !path->failed;
}

static bool read_entry(const struct buffer *entry, struct compilation *compilation) {
    struct buffer *parts[PARTS] = {&compilation->assembly, &compilation->warnings,
                                   &compilation->inputs};
    struct header stored, present;
    if (entry->size < sizeof stored)
        return false;
    memcpy(&stored, entry->data, sizeof stored);
    size_t at = sizeof stored;
    for (size_t index = 0; index < PARTS; at += stored.sizes[index++]) {
        if (stored.sizes[index] > entry->size - at)
            return false;
        buffer_append(parts[index], entry->data + at, stored.sizes[index]);
    }
    return make_header(compilation, &present) && memcmp(&stored, &present, sizeof stored) == 0;
}

bool cache_find(struct digest key, struct compilation *compilation) {
    struct buffer path = {0}, entry = {0};
    bool found = entry_path(key, &path) && read_quietly(path.data, &entry) &&
                 read_entry(&entry, compilation);
    if (found)
        (void)utimensat(AT_FDCWD, path.data, NULL, 0);
    else
        compilation_free(compilation);
    buffer_free(&path);
    buffer_free(&entry);
    return found;
}

struct listed_entry {
    char name[KEY_DIGITS + 1];
    time_t used;
    uint64_t bytes;
};

static int compare_newest_first(const void *a, const void *b) {
    time_t left = ((const struct listed_entry *)a)->used;
    time_t right = ((const struct listed_entry *)b)->used;
    return (left < right) - (left > right);
}

/* Removes the entries that have gone unused for longest, and nothing that is not an entry. */
static void trim(const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return;
    ARRAY(struct listed_entry) entries = {0};
    for (const struct dirent *item; (item = readdir(folder));) {
        struct stat status;
        if (strspn(item->d_name, "0123456789abcdef") != KEY_DIGITS || item->d_name[KEY_DIGITS] ||
            fstatat(dirfd(folder), item->d_name, &status, 0) != 0)
            continue;
        struct listed_entry *entry = ARRAY_PUSH(entries);
        if (!entry)
            break;
        memcpy(entry->name, item->d_name, sizeof entry->name);
        entry->used = status.st_mtime;
        entry->bytes = round_up((uint64_t)status.st_size, BLOCK_BYTES);
    }
    if (entries.count)
        qsort(entries.items, entries.count, sizeof *entries.items, compare_newest_first);
    uint64_t bytes = 0;
    for (size_t index = 0; index < entries.count; index++) {
        bytes += entries.items[index].bytes;
        if (bytes > FOLDER_BYTES)
            (void)unlinkat(dirfd(folder), entries.items[index].name, 0);
    }
    free(entries.items);
    closedir(folder);
}

static void make_folders_above(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(path, 0700);
        *slash = '/';
    }
}

void cache_store(struct digest key, const struct compilation *compilation) {
    struct buffer path = {0}, entry = {0};
    struct header header;
    struct error ignored = {0};
    if (entry_path(key, &path) && make_header(compilation, &header)) {
        buffer_append(&entry, &header, sizeof header);
        buffer_append(&entry, buffer_text(&compilation->assembly), compilation->assembly.size);
        buffer_append(&entry, buffer_text(&compilation->warnings), compilation->warnings.size);
        buffer_append(&entry, buffer_text(&compilation->inputs), compilation->inputs.size);
        make_folders_above(path.data);
        if (!entry.failed && file_write(path.data, entry.data, entry.size, &ignored)) {
            *strrchr(path.data, '/') = '\0';
            trim(path.data);
        }
    }
    error_clear(&ignored);
    buffer_free(&path);
    buffer_free(&entry);
}
