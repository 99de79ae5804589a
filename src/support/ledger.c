#include "src/support/ledger.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "sim/array.h"
#include "src/support/file.h"
#include "src/support/handle.h"

enum { READ_USES = FILE_SOURCE | FILE_ARRAY, WRITE_USES = FILE_OUTPUT | FILE_UPDATE };

struct identity {
    char text[NAME_MAX + 48];
};

struct ledger_entry {
    const char *identity; /* the key in by_identity */
    char *path;           /* as it was spelled, for messages */
    char *real_path;      /* null if the file did not exist */
    unsigned uses;
};

static void name_inode(const struct stat *status, const char *name, struct identity *identity) {
    snprintf(identity->text, sizeof identity->text, "%jx:%jx/%s", (uintmax_t)status->st_dev,
             (uintmax_t)status->st_ino, name);
}

/* False for what cannot be harmed: a pipe that is read, a device such as /dev/null, and a path that
 * cannot be opened. An output that does not exist yet is known by its folder and name. */
static bool identify(const char *path, unsigned uses, struct identity *identity) {
    struct stat status;
    if (stat(path, &status) == 0) {
        name_inode(&status, "", identity);
        return S_ISREG(status.st_mode) || (uses & WRITE_USES && !S_ISCHR(status.st_mode));
    }
    const char *name = path_basename(path);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
    if (!(uses & WRITE_USES) || stat(folder, &status) != 0)
        return false;
    name_inode(&status, name, identity);
    return true;
}

/* A ledger may outlive a file, whose inode then goes to another. */
static bool is_stale(const struct ledger_entry *entry) {
    struct identity now;
    if (entry->uses & WRITE_USES || !entry->real_path)
        return false;
    return !identify(entry->real_path, FILE_SOURCE, &now) || strcmp(now.text, entry->identity) != 0;
}

static bool replaces(unsigned writing, unsigned reading) {
    return (writing & FILE_OUTPUT && reading & READ_USES) ||
           (writing & FILE_UPDATE && reading & FILE_SOURCE);
}

static bool check(const struct ledger_entry *entry, const char *path, unsigned uses,
                  struct error *error) {
    if (uses & WRITE_USES && entry->uses & WRITE_USES)
        return fail_input(error, "the output %s would replace the other output %s", path,
                          entry->path);
    bool is_output = replaces(uses, entry->uses);
    if (!is_output && !replaces(entry->uses, uses))
        return true;
    return fail_input(error, "the output %s would replace the input %s",
                      is_output ? path : entry->path, is_output ? entry->path : path);
}

static struct ledger_entry *find_or_add(struct ledger *ledger, const char *identity) {
    int32_t index = names_find(&ledger->by_identity, span_of(identity));
    if (index >= 0)
        return &ledger->items[index];
    if (!ARRAY_RESERVE(*ledger, ledger->count + 1))
        return NULL;
    const char *kept = names_set_copy(&ledger->by_identity, identity, (int32_t)ledger->count);
    if (!kept)
        return NULL;
    ledger->items[ledger->count] = (struct ledger_entry){.identity = kept};
    return &ledger->items[ledger->count++];
}

/* Borrows what `given` holds. Null after a failure. */
static struct ledger_entry *enter(const struct ledger_entry *given, struct error *error) {
    struct ledger_entry *entry = find_or_add(error->ledger, given->identity);
    if (entry && (!entry->uses || is_stale(entry))) {
        free(entry->path);
        free(entry->real_path);
        entry->uses = 0;
        entry->path = strdup(given->path);
        entry->real_path = given->real_path ? strdup(given->real_path) : NULL;
    }
    if (!entry || !entry->path || (given->real_path && !entry->real_path)) {
        fail_memory(error);
        return NULL;
    }
    if (!check(entry, given->path, given->uses, error))
        return NULL;
    entry->uses |= given->uses;
    return entry;
}

bool ledger_claim(const char *path, enum file_use use, struct ledger_claim *claim,
                  struct error *error) {
    struct identity identity;
    if (!error->ledger || !identify(path, use, &identity))
        return true;
    char real_path[PATH_MAX];
    struct ledger_entry given = {.identity = identity.text,
                                 .path = (char *)path,
                                 .real_path = realpath(path, real_path),
                                 .uses = use};
    const struct ledger_entry *entry = enter(&given, error);
    if (entry)
        *claim = (struct ledger_claim){error->ledger, (size_t)(entry - error->ledger->items)};
    return entry != NULL;
}

bool ledger_note(const char *path, enum file_use use, struct error *error) {
    struct ledger_claim kept;
    return ledger_claim(path, use, &kept, error);
}

bool ledger_include(const struct ledger *other, struct error *error) {
    for (size_t index = 0; error->ledger && index < other->count; index++)
        if (other->items[index].uses && !enter(&other->items[index], error))
            return false;
    return true;
}

void ledger_release(struct ledger_claim *claim) {
    if (claim->ledger)
        claim->ledger->items[claim->entry].uses &= READ_USES;
    *claim = (struct ledger_claim){0};
}

void ledger_free(struct ledger *ledger) {
    for (size_t index = 0; index < ledger->count; index++) {
        free(ledger->items[index].path);
        free(ledger->items[index].real_path);
    }
    free(ledger->items);
    names_free(&ledger->by_identity);
    *ledger = (struct ledger){0};
}

bool ledger_check_outputs(const void *const *handles, const char *const *paths,
                          struct error *error) {
    for (; handles && *handles; handles++)
        if (!handle_include_files(*handles, error))
            return false;
    for (; paths && *paths; paths++) {
        char *destination = path_destination(*paths);
        bool ok = ledger_note(destination ? destination : *paths, FILE_OUTPUT, error);
        free(destination);
        if (!ok)
            return false;
    }
    return true;
}
