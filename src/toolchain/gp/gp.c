/* A .gp file is one Cap'n Proto message: a list of variants, each with a target's name, vertex
 * metadata and ELF objects. */
#include <stdlib.h>
#include <string.h>

#include "src/toolchain/gp/vertex_metadata.h"
#include "src/toolchain/vertex/text.h"

enum { GP_MAX_VARIANTS = 64, GP_MAX_OBJECTS = 10000 };

/* From 2022 on, the name is there twice. */
enum { SLOTS_2021 = 3, SLOTS_2022 = 4 };

static enum isa_arch arch_named(const char *name) {
    return !strcmp(name, "ipu2") ? ISA_IPU2 : !strcmp(name, "ipu21") ? ISA_IPU21 : 0;
}

static bool find_variants(struct capnp_message *message, struct capnp_list *variants,
                          struct error *error) {
    *variants = capnp_list_at(capnp_root(message), 0);
    if (!capnp_check(message, error))
        return false;
    if (!variants->count || variants->count > GP_MAX_VARIANTS)
        return fail_input(error, "it has %u variants, not 1 to %d", variants->count,
                          GP_MAX_VARIANTS);
    if (!capnp_has_shape(variants->first, 0, SLOTS_2021) &&
        !capnp_has_shape(variants->first, 0, SLOTS_2022))
        return fail_input(error,
                          "it is from an SDK version that ipusim does not know: a variant has %u "
                          "data words and %u pointers, not 0 and 3 or 4",
                          variants->first.data_words, variants->first.pointers);
    return true;
}

static void name_variants(struct capnp_list variants, struct buffer *text) {
    for (uint32_t i = 0; i < variants.count; i++)
        buffer_printf(text, "%s%.32s", i ? ", " : "", capnp_text_at(capnp_item(variants, i), 0));
}

static bool refuse_variants(struct capnp_list variants, enum isa_arch arch, struct error *error) {
    struct buffer names = {0};
    name_variants(variants, &names);
    const char *text = buffer_text(&names);
    const char *reason = strstr(text, "ipu21")  ? "ipu21 code needs --target c600"
                         : strstr(text, "ipu1") ? "ipu1 is the Mk1, which is not simulated"
                         : strstr(text, "cpu")  ? "cpu is host code, for IPUModel"
                                                : "ipusim knows no such target";
    error_set(error, IPUSIM_INVALID_INPUT,
              "it has code for %s only (%s); compile it with popc --target ipu%d", text, reason,
              arch ? (int)arch : ISA_IPU2);
    buffer_free(&names);
    return false;
}

/* A later architecture only adds instructions, so the newest that is not too new will do. */
static bool choose_variant(struct capnp_list variants, enum isa_arch arch,
                           struct capnp_struct *chosen, enum isa_arch *chosen_arch,
                           struct error *error) {
    *chosen_arch = 0;
    for (uint32_t i = 0; i < variants.count; i++) {
        enum isa_arch offered = arch_named(capnp_text_at(capnp_item(variants, i), 0));
        if (offered > *chosen_arch && (!arch || offered <= arch)) {
            *chosen = capnp_item(variants, i);
            *chosen_arch = offered;
        }
    }
    return capnp_check(variants.first.message, error) &&
           (*chosen_arch || refuse_variants(variants, arch, error));
}

/* The file holds no SDK version, but its objects name their compiler. */
static enum sdk_era era_of(struct capnp_struct variant, struct capnp_list blobs) {
    static const char mark[] = "clang version ";
    if (variant.pointers == SLOTS_2021)
        return SDK_2021;
    for (uint32_t i = 0; i < blobs.count; i++) {
        struct capnp_bytes blob = capnp_bytes_at(capnp_item(blobs, i), 0);
        const uint8_t *found = memmem(blob.data, blob.size, mark, strlen(mark));
        if (!found || (size_t)(blob.data + blob.size - found) < strlen(mark) + 3)
            continue;
        found += strlen(mark);
        if (!memcmp(found, "14.", 3))
            return SDK_2022;
        if (!memcmp(found, "16.", 3))
            return SDK_3;
    }
    return SDK_UNKNOWN;
}

static bool load_blobs(const char *name, struct capnp_list blobs, enum isa_arch arch,
                       struct object_list *objects, struct error *error) {
    for (uint32_t i = 0; i < blobs.count; i++) {
        struct capnp_bytes blob = capnp_bytes_at(capnp_item(blobs, i), 0);
        struct object *object = NULL;
        if (!capnp_check(blobs.first.message, error)) {
            error_prefix(error, "%s: ", name);
            return false;
        }
        if (!object_from_elf(name, blob.data, blob.size, &object, error))
            return false;
        object->arch = arch; /* the objects of 2021 do not say */
        if (!object_list_add(objects, object, error))
            return false;
    }
    return true;
}

struct variant {
    enum isa_arch arch;
    struct capnp_list blobs;
};

static bool read_variant(struct capnp_message *message, enum isa_arch arch, struct variant *variant,
                         struct vertex_classes *classes, struct error *error) {
    struct capnp_list variants;
    struct capnp_struct record = {0};
    if (!find_variants(message, &variants, error) ||
        !choose_variant(variants, arch, &record, &variant->arch, error))
        return false;
    variant->blobs = capnp_list_at(record, record.pointers - 1);
    if (variant->blobs.count > GP_MAX_OBJECTS)
        return fail_input(error, "it has more than the limit of %d objects", GP_MAX_OBJECTS);
    if (classes && !vertex_metadata_read(capnp_struct_at(record, record.pointers - 2),
                                         era_of(record, variant->blobs), classes, error))
        return false;
    return capnp_check(message, error);
}

bool gp_load(const char *name, const void *bytes, size_t size, enum isa_arch arch,
             struct object_list *objects, struct vertex_classes *classes, struct error *error) {
    struct capnp_message message;
    struct variant variant = {0};
    bool ok = capnp_open(&message, bytes, size, error) &&
              read_variant(&message, arch, &variant, classes, error);
    if (!ok)
        error_prefix(error, "%s: ", name);
    ok = ok && (!objects || load_blobs(name, variant.blobs, variant.arch, objects, error));
    capnp_close(&message);
    return ok;
}

bool gp_list_variants(const char *name, const void *bytes, size_t size, struct buffer *text,
                      struct error *error) {
    struct capnp_message message;
    struct capnp_list variants;
    bool ok = capnp_open(&message, bytes, size, error) && find_variants(&message, &variants, error);
    if (ok)
        name_variants(variants, text);
    else
        error_prefix(error, "%s: ", name);
    capnp_close(&message);
    return ok;
}

bool gp_has_variant(const char *name, const void *bytes, size_t size, enum isa_arch arch,
                    bool *has_it, struct error *error) {
    struct capnp_message message;
    struct capnp_list variants;
    bool ok = capnp_open(&message, bytes, size, error) && find_variants(&message, &variants, error);
    *has_it = false;
    for (uint32_t i = 0; ok && i < variants.count; i++)
        *has_it |= arch_named(capnp_text_at(capnp_item(variants, i), 0)) == arch;
    if (!ok)
        error_prefix(error, "%s: ", name);
    capnp_close(&message);
    return ok;
}

bool gp_recognises(const char *name, const void *bytes, size_t size) {
    if (path_has_suffix(name, ".gp"))
        return true;
    /* Text has no zero byte, and the size of a message must fit its first words exactly. */
    if (elf_kind_of(bytes, size) != ELF_KIND_NONE || !size || !memchr(bytes, 0, size))
        return false;
    struct capnp_message message;
    struct error ignored = {0};
    bool opens = capnp_open(&message, bytes, size, &ignored);
    capnp_close(&message);
    error_clear(&ignored);
    return opens;
}

bool load_vertex_classes(const char *path, enum isa_arch arch, const struct object_list *objects,
                         size_t first, struct vertex_classes *classes, struct error *error) {
    size_t count = classes->count;
    if (!vertex_classes_from_objects(objects, first, classes, error))
        return false;
    if (classes->count > count || !file_is_regular(path))
        return true;
    struct buffer file = {0};
    bool ok = file_read(path, OBJECT_MAX_FILE_BYTES, &file, error) &&
              (!gp_recognises(path, file.data, file.size) ||
               gp_load(path, file.data, file.size, arch, NULL, classes, error));
    buffer_free(&file);
    return ok;
}
