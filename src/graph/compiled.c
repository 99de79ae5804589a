/* Vertex classes from the metadata of a .gp file. */
#include <string.h>

#include "src/graph/model.h"
#include "src/toolchain/gp/codelets.h"

static const enum edge_layout layouts[] = {[FIELD_POINTER] = EDGE_POINTER,
                                           [FIELD_SPAN] = EDGE_SPAN,
                                           [FIELD_SHORT_SPAN] = EDGE_SHORT_SPAN,
                                           [FIELD_SCALED_128] = EDGE_SCALED_128};

/* A Vector of plain values lies outside the state, so it is connected like an input. */
static const enum edge_direction directions[] = {[FIELD_VALUE] = EDGE_IN,
                                                 [FIELD_INPUT] = EDGE_IN,
                                                 [FIELD_OUTPUT] = EDGE_OUT,
                                                 [FIELD_IN_OUT] = EDGE_IN_OUT};

static const ipusim_vertex_kind kinds[] = {[CODELET_WORKER] = IPUSIM_WORKER_VERTEX,
                                           [CODELET_MULTI] = IPUSIM_MULTI_VERTEX,
                                           [CODELET_SUPERVISOR] = IPUSIM_SUPERVISOR_VERTEX};

/* False if graphs have no such type. */
static bool convert_type(ipusim_type dtype, struct field *field) {
    for (field->type = 0; type_size(field->type); field->type++)
        if (strcmp(type_name(field->type), type_name(dtype)) == 0)
            return true;
    field->type = IPUSIM_UINT32;
    field->values = type_size(dtype) / type_size(field->type);
    return field->is_value;
}

static void convert_field(struct graph *graph, const struct codelet_field *from,
                          struct vertex_class *class) {
    struct field *field = &class->fields[class->field_count++];
    bool is_table = from->depth == 2;
    *field = (struct field){.name = graph_format(graph, "%s", from->name),
                            .is_value = from->access == FIELD_VALUE && from->depth == 0,
                            .is_scalar = from->depth == 0,
                            .values = 1,
                            .edge = {.offset = from->offset,
                                     .direction = directions[from->access],
                                     .layout = layouts[is_table ? from->row_layout : from->layout],
                                     .alignment = (uint16_t)from->alignment,
                                     .interleaved = from->interleaved,
                                     .is_table = is_table,
                                     .table_layout = layouts[from->layout]}};
    /* Narrow stores rewrite whole words, so an output must not share one with its neighbours. */
    if (field->edge.direction & EDGE_OUT) {
        field->edge.granule = 4;
        field->edge.alignment = (uint16_t)max_u64(field->edge.alignment, 4);
    }
    if (!convert_type(from->dtype, field))
        class->problem = graph_format(graph, "field '%s': graphs have no tensors of %s", from->name,
                                      type_name(from->dtype));
}

static void declare(struct graph *graph, const struct codelet_class *from) {
    struct vertex_class *class = graph_add_class(graph, from->name, kinds[from->kind], from->entry);
    if (!class)
        return;
    class->state_bytes = from->size;
    class->problem = from->problem ? graph_format(graph, "%s", from->problem) : NULL;
    class->fields = graph_allocate(graph, from->fields.count + 1, sizeof *class->fields);
    for (size_t i = 0; graph_ok(graph) && !class->problem && i < from->fields.count; i++)
        convert_field(graph, &from->fields.items[i], class);
}

bool graph_declare_compiled(struct graph *graph, const char *path) {
    struct codelet_classes classes = {0};
    gp_load_classes(path, (enum isa_arch)graph->target.arch, &classes, &graph->error);
    for (size_t i = 0; graph_ok(graph) && i < classes.count; i++)
        declare(graph, &classes.items[i]);
    codelet_classes_free(&classes);
    return graph_ok(graph);
}
