#include "src/api/inspect/description.h"

#include <stdlib.h>
#include <string.h>

#include "src/executable/tile_memory.h"

#include "src/toolchain/library/runtime_library.h"
#include "src/toolchain/link/linker.h"

static const char entry_prefix[] = "__runCodelet_";

json_t *description_string(const char *text) {
    char *copy = strdup(text);
    json_t *string = NULL;
    for (int ascii_only = 0; copy && !string && ascii_only < 2; ascii_only++) {
        for (char *at = copy; *at; at++)
            if ((unsigned char)*at < ' ' || (ascii_only && (unsigned char)*at > '~'))
                *at = '?';
        string = json_string(copy);
    }
    free(copy);
    return string;
}

/* Takes the row, which may be null. */
static bool add_row(json_t *document, const char *table, json_t *row) {
    if (!json_object_get(document, table))
        json_object_set_new(document, table, json_array());
    return json_array_append_new(json_object_get(document, table), row) == 0;
}

static bool set_arch(json_t *document, unsigned arch) {
    return json_object_set_new(document, "architecture", json_sprintf("ipu%u", arch)) == 0;
}

static const char *contents_name(bool is_code) { return is_code ? "code" : "data"; }

static bool add_object_symbol(json_t *document, const struct object *object,
                              const struct object_symbol *symbol, const struct object_list *all) {
    if (!*symbol->name || symbol->type == SYMBOL_SECTION || !strncmp(symbol->name, ".L", 2))
        return true;
    if (symbol->section == OBJECT_UNDEFINED) {
        bool supplied = link_provides(symbol->name) || runtime_library_defines(all, symbol->name);
        return add_row(
            document, "undefined",
            json_pack("{sosb}", "name", description_string(symbol->name), "built_in", supplied));
    }
    if (symbol->section < 0 || !(object->sections.items[symbol->section].flags & SECTION_ALLOC))
        return true;
    bool is_code = object->sections.items[symbol->section].flags & SECTION_CODE;
    return add_row(document, "symbols",
                   json_pack("{sosssI}", "name", description_string(symbol->name), "kind",
                             contents_name(is_code), "bytes", (json_int_t)symbol->size));
}

static bool add_object(json_t *document, const struct object *object,
                       const struct object_list *all) {
    json_int_t code = 0, data = 0, lines = 0;
    for (size_t i = 0; i < object->sections.count; i++) {
        const struct object_section *section = &object->sections.items[i];
        if (section->flags & SECTION_ALLOC)
            *(section->flags & SECTION_CODE ? &code : &data) += section->size;
        lines += (json_int_t)section->lines.count;
    }
    bool ok = set_arch(document, object->arch) &&
              add_row(document, "objects",
                      json_pack("{sIsIsI}", "code_bytes", code, "data_bytes", data, "source_lines",
                                lines));
    for (size_t i = 0; ok && i < object->symbols.count; i++)
        ok = add_object_symbol(document, object, &object->symbols.items[i], all);
    return ok;
}

bool describe_objects(json_t *document, const struct object_list *objects) {
    for (size_t i = 0; i < objects->count; i++)
        if (!objects->items[i]->is_fallback && !add_object(document, objects->items[i], objects))
            return false;
    return true;
}

static json_t *describe_class(const struct vertex_class *vertex) {
    static const char *const kinds[] = {[IPUSIM_WORKER_VERTEX] = "Vertex",
                                        [IPUSIM_MULTI_VERTEX] = "MultiVertex",
                                        [IPUSIM_SUPERVISOR_VERTEX] = "SupervisorVertex"};
    json_t *row = json_pack("{sosssosI}", "name", description_string(vertex->name), "kind",
                            kinds[vertex->kind], "entry", description_string(vertex->entry),
                            "state_bytes", (json_int_t)vertex->size);
    bool ok = row && (!vertex->problem ||
                      !json_object_set_new(row, "problem", description_string(vertex->problem)));
    for (size_t i = 0; ok && i < vertex->fields.count; i++) {
        const struct vertex_field *field = &vertex->fields.items[i];
        ok = add_row(row, "fields",
                     json_pack("{sIsoss}", "offset", (json_int_t)field->offset, "name",
                               description_string(field->name), "type", field->type_name));
    }
    if (!ok)
        json_decref(row);
    return ok ? row : NULL;
}

bool describe_classes(json_t *document, const struct vertex_classes *classes) {
    for (size_t i = 0; i < classes->count; i++)
        if (!add_row(document, "vertices", describe_class(&classes->items[i])))
            return false;
    return true;
}

/* What Poplar's compiler says of a tile. */
struct stated_memory {
    json_int_t code, data, stack;
};

/* Neighbours with equal figures share a row. Tiles come in rising order. */
static bool add_memory(json_t *document, uint32_t tile, struct stated_memory memory) {
    json_t *rows = json_object_get(document, "memory");
    json_t *last = json_array_get(rows, json_array_size(rows) - 1);
    json_t *end = json_object_get(last, "last_tile");
    if (end && json_integer_value(end) + 1 == tile &&
        json_integer_value(json_object_get(last, "code_bytes")) == memory.code &&
        json_integer_value(json_object_get(last, "data_bytes")) == memory.data &&
        json_integer_value(json_object_get(last, "stack_bytes")) == memory.stack)
        return json_integer_set(end, tile) == 0;
    return add_row(document, "memory",
                   json_pack("{sIsIsIsIsI}", "first_tile", (json_int_t)tile, "last_tile",
                             (json_int_t)tile, "code_bytes", memory.code, "data_bytes", memory.data,
                             "stack_bytes", memory.stack));
}

static bool add_placed_symbol(json_t *document, struct tile_symbol symbol) {
    return add_row(document, "symbols",
                   json_pack("{sIsssIso}", "address", (json_int_t)symbol.address, "kind",
                             contents_name(symbol.is_code), "bytes", (json_int_t)symbol.size,
                             "name", description_string(symbol.name)));
}

static bool add_tensor(json_t *document, const char *table, const char *name, bool is_output,
                       const struct npy_type *type) {
    json_t *shape = json_array();
    bool ok = true;
    for (unsigned axis = 0; axis < type->shape.rank; axis++)
        ok &= json_array_append_new(shape, json_integer((json_int_t)type->shape.sizes[axis])) == 0;
    return add_row(document, table,
                   json_pack("{sossssso}", "name", description_string(name), "direction",
                             is_output ? "out" : "in", "dtype", type_name(type->dtype), "shape",
                             shape)) &&
           ok;
}

static bool set_counts(json_t *document, json_int_t tiles, uint32_t symbols_tile) {
    return !json_object_set_new(document, "tiles", json_integer(tiles)) &&
           !json_object_set_new(document, "symbols_of_tile", json_integer(symbols_tile));
}

/* An executable keeps no more of its vertices than their entry symbols. */
static bool add_vertex_names(json_t *document, const struct poplar_exec *exec) {
    struct name_table seen = {0};
    bool ok = true;
    for (uint32_t tile = 0; ok && tile < exec->tile_count; tile++) {
        for (size_t i = 0; ok && i < exec->tiles[tile].symbols.count; i++) {
            const char *entry = exec->tiles[tile].symbols.items[i].name;
            if (strncmp(entry, entry_prefix, strlen(entry_prefix)) != 0 ||
                names_find(&seen, span_of(entry)) >= 0)
                continue;
            ok = names_set(&seen, span_of(entry), 0) &&
                 add_row(document, "vertices",
                         json_pack("{soso}", "name",
                                   description_string(entry + strlen(entry_prefix)), "entry",
                                   description_string(entry)));
        }
    }
    names_free(&seen);
    return ok;
}

bool describe_poplar_exec(json_t *document, const struct poplar_exec *exec, uint32_t tile) {
    bool ok = set_arch(document, exec->arch) &&
              !json_object_set_new(document, "poplar_build", description_string(exec->build)) &&
              !json_object_set_new(document, "programs", json_integer(exec->program_count)) &&
              set_counts(document, exec->tile_count, tile) && add_vertex_names(document, exec);
    for (size_t i = 0; ok && i < exec->streams.count; i++) {
        const struct poplar_stream *stream = &exec->streams.items[i];
        struct npy_type type = {.dtype = stream->dtype, .shape = {1, {stream->elements}}};
        if (stream->role == WINDOW_INPUT || stream->role == WINDOW_OUTPUT)
            ok =
                add_tensor(document, "streams", stream->name, stream->role == WINDOW_OUTPUT, &type);
    }
    for (uint32_t i = 0; ok && i < exec->tile_count; i++) {
        const struct poplar_tile *each = &exec->tiles[i];
        ok = add_memory(
            document, i,
            (struct stated_memory){each->code_bytes, each->data_bytes, each->stack_bytes});
    }
    for (size_t i = 0; ok && i < exec->tiles[tile].symbols.count; i++) {
        const struct poplar_symbol *symbol = &exec->tiles[tile].symbols.items[i];
        ok =
            add_placed_symbol(document, (struct tile_symbol){symbol->name, symbol->address,
                                                             symbol->size, symbol->is_code, false});
    }
    return ok;
}

static bool add_program_symbols(json_t *document, const struct tile_program *program) {
    bool ok = true;
    for (size_t i = 0; ok && i < program->image->symbols.count; i++) {
        const struct image_symbol *symbol = &program->image->symbols.items[i];
        ok = symbol->is_absolute ||
             add_placed_symbol(document,
                               (struct tile_symbol){symbol->name, symbol->address, symbol->extent,
                                                    symbol->is_code, false});
    }
    for (size_t i = 0; ok && i < program->symbols.count; i++)
        ok = add_placed_symbol(document, program->symbols.items[i]);
    return ok;
}

bool describe_executable(json_t *document, const ipusim_executable *executable, uint32_t tile) {
    bool ok =
        set_arch(document, executable->target.arch) &&
        !json_object_set_new(document, "target", description_string(executable->target.name)) &&
        set_counts(document, (json_int_t)executable->tiles.count, tile);
    for (size_t i = 0; ok && i < executable->tensors.count; i++) {
        const struct host_tensor *tensor = &executable->tensors.items[i];
        ok = add_tensor(document, tensor->is_stream ? "streams" : "tensors", tensor->name,
                        tensor->is_output, &tensor->type);
    }
    ok = ok && !json_object_set_new(document, "memory", tile_memory_rows(executable));
    return ok && add_program_symbols(document, executable_tile(executable, tile));
}
