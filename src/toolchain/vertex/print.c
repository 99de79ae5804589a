#include "src/toolchain/vertex/parser.h"

const char *const vertex_kind_words[] = {[IPUSIM_WORKER_VERTEX] = "Vertex",
                                         [IPUSIM_MULTI_VERTEX] = "MultiVertex",
                                         [IPUSIM_SUPERVISOR_VERTEX] = "SupervisorVertex",
                                         NULL};

const char *const constraint_words[] = {[CONSTRAINT_ELEMENTS] = "elem",
                                        [CONSTRAINT_REGIONS] = "region",
                                        [CONSTRAINT_UPPER] = "upper",
                                        NULL};

const char *const layout_words[] = {[LAYOUT_ONE_PTR] = "pointer",
                                    [LAYOUT_SPAN] = "span",
                                    [LAYOUT_SHORT_SPAN] = "short_span",
                                    [LAYOUT_SCALED_PTR32] = "scaled32",
                                    [LAYOUT_SCALED_PTR64] = "scaled64",
                                    [LAYOUT_SCALED_PTR128] = "scaled128",
                                    NULL};

static void print_string(const char *string, struct buffer *text) {
    buffer_puts(text, "\"");
    for (; *string; string++)
        buffer_printf(text, "%s%c", *string == '"' || *string == '\\' ? "\\" : "", *string);
    buffer_puts(text, "\"");
}

static void print_term(const struct vertex_class *class, enum constraint_kind kind,
                       struct constraint_term term, struct buffer *text) {
    buffer_printf(text, "%s(", constraint_words[kind]);
    for (uint32_t i = 0; i < term.depth; i++)
        buffer_puts(text, "*");
    buffer_printf(text, "%s)", class->fields.items[term.field].name);
}

/* C++ has no way to say these of a pointer to one element. */
static void print_pointer_attributes(const struct field_type *type, struct buffer *text) {
    while (type && type->kind != FIELD_POINTER)
        type = type->element;
    if (!type)
        return;
    if (type->layout != LAYOUT_ONE_PTR)
        buffer_printf(text, " %s", layout_words[type->layout]);
    if (type->alignment)
        buffer_printf(text, " align(%u)", type->alignment);
    if (type->interleaved)
        buffer_puts(text, " interleaved");
}

static void print_members(const struct vertex_class *class, struct buffer *text) {
    buffer_printf(text, "    state(%u, %u);\n", class->size,
                  (uint32_t)max_u64(class->alignment, 1));
    for (size_t i = 0; i < class->fields.count; i++) {
        const struct vertex_field *field = &class->fields.items[i];
        buffer_printf(text, "    %s %s", field->type_name, field->name);
        print_pointer_attributes(field->type, text);
        buffer_printf(text, " at(%u);\n", field->offset);
    }
    for (size_t i = 0; i < class->constraints.count; i++) {
        const struct constraint *constraint = &class->constraints.items[i];
        buffer_puts(text, "    ");
        print_term(class, constraint->kind, constraint->left, text);
        if (constraint->kind != CONSTRAINT_UPPER) {
            buffer_puts(text, " != ");
            print_term(class, constraint->kind, constraint->right, text);
        }
        buffer_puts(text, ";\n");
    }
}

void vertex_class_print(const struct vertex_class *class, struct buffer *text) {
    buffer_printf(text, "%s ", vertex_kind_words[class->kind]);
    print_string(class->name, text);
    buffer_puts(text, " entry ");
    print_string(class->entry, text);
    buffer_puts(text, " {\n");
    if (class->problem) {
        buffer_puts(text, "    problem(");
        print_string(class->problem, text);
        buffer_puts(text, ");\n");
    } else {
        print_members(class, text);
    }
    buffer_puts(text, "}\n");
}
