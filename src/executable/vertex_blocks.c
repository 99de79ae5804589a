/* What an executable keeps of its vertices, for the checker and the debugger. */
#include "src/executable/executable.h"
#include "src/toolchain/vertex/binding.h"
#include "src/toolchain/vertex/text.h"

const char *executable_add_vertex_class(ipusim_executable *executable,
                                        const struct vertex_class *class) {
    const char *name = executable_intern(executable, class->name);
    struct buffer *text = &executable->vertex_classes;
    if (!name || names_find(&executable->vertex_class_names, span_of(name)) >= 0)
        return name;
    if (!text->size)
        buffer_puts(text, VERTEX_TEXT_FORMAT "\n");
    vertex_class_print(class, text);
    return !text->failed && names_set(&executable->vertex_class_names, span_of(name), 0) ? name
                                                                                         : NULL;
}

struct vertex_block vertex_block_of(const struct state_block *block) {
    struct vertex_block made = {.bytes = block->bytes, .count = block->count, .is_writable = true};
    if (!block->type)
        return made;
    enum vector_layout layout = field_type_form(block->type).layout;
    made.is_plain = layout == LAYOUT_ONE_PTR || layout == LAYOUT_SPAN;
    made.is_constrained = block->type->target.groups || block->type->target.interleaved;
    if (block->source) {
        made.bytes = (uint32_t)(block->count * field_type_bytes(block->type->element));
        made.is_writable = field_type_access(block->field->type) != FIELD_INPUT;
    }
    return made;
}

const struct vertex_block *tile_program_vertex(const struct tile_program *program, uint32_t state,
                                               size_t *count) {
    const struct vertex_block *blocks = program->vertex_blocks.items;
    size_t first = 0;
    for (size_t end = program->vertex_blocks.count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (blocks[middle].state < state)
            first = middle + 1;
        else
            end = middle;
    }
    for (*count = 0; first + *count < program->vertex_blocks.count; ++*count)
        if (blocks[first + *count].state != state)
            break;
    return *count ? blocks + first : NULL;
}
