/* Packs an operand's panels. The tiles that will need a panel each pack a piece of it, so every
 * element is fetched and transposed once, and what is multicast afterwards is long and aligned. */
#include "src/ops/layout.h"
#include "src/ops/matmul.h"

enum { LEAST_PIECE_BYTES = 512 };

/* As asm/pack.s has it. */
struct pack_state {
    uint32_t to, from;
    uint32_t lines, groups; /* of the result; a group is a unit of depth */
    uint32_t real_lines, real_depth;
    uint32_t line_bytes, depth_stride; /* of the source */
    uint32_t block_shift, block_gap;   /* bytes skipped after each 2^block_shift lines */
    uint32_t group_gap;                /* words from a unit's last to the next unit of its line */
};

struct packer {
    struct compute_set *set;
    const struct matmul_plan *plan;
    bool right;
    const struct tensor
        *source; /* [batch][depth][lines] if depth-major, or else [batch][lines][depth] */
    uint64_t lines, cell_lines; /* real ones, of the operand and of a cell */
    uint64_t panel_lines, block_lines;
    struct packed_operand packed;
};

struct span {
    uint64_t first, padded, real;
};

static const struct codelet *pack_codelet(struct graph *graph, unsigned bytes, bool contiguous) {
    static const char *const bodies[2][2] = {
        {".include \"pack.s\"\npack 2, 0\n", ".include \"pack.s\"\npack 2, 1\n"},
        {".include \"pack.s\"\npack 4, 0\n", ".include \"pack.s\"\npack 4, 1\n"}};
    return kernel_codelet(graph, "pack", IPUSIM_MULTI_VERTEX, bodies[bytes / 4][contiguous]);
}

static void pack_piece(const struct packer *packer, uint64_t batch, struct span lines,
                       struct span depth, uint64_t offset, unsigned tile) {
    const struct tensor *panels = packer->packed.panels;
    bool depth_major = packer->packed.depth_major;
    unsigned bytes = type_size(panels->type);
    uint64_t groups = depth.padded * bytes / AMP_UNIT_BYTES;
    uint64_t block = depth_major ? lines.padded : packer->block_lines;
    struct pack_state state = {
        .lines = (uint32_t)lines.padded,
        .groups = (uint32_t)groups,
        .real_lines = (uint32_t)lines.real,
        .real_depth = (uint32_t)depth.real,
        .line_bytes = (uint32_t)(depth_major ? bytes : depth.real * bytes),
        .depth_stride = (uint32_t)(depth_major ? lines.real : 1),
        .block_shift = (uint32_t)__builtin_ctzll(packer->block_lines),
        .block_gap = (uint32_t)(depth_major ? 0 : (groups - 1) * block * AMP_UNIT_BYTES),
        .group_gap = (uint32_t)((block - 1) * AMP_UNIT_BYTES / 8 + 1)};
    bool contiguous = !depth_major && state.line_bytes % 8 == 0;
    struct vertex *vertex = kernel_vertex(
        packer->set, pack_codelet(panels->graph, bytes, contiguous), tile, &state, sizeof state);

    uint64_t end = offset + lines.padded * depth.padded;
    tensor_map_range(panels, offset, end, tile);
    vertex_connect_range(vertex, KERNEL_OUTPUT(offsetof(struct pack_state, to)), panels, offset,
                         end);
    if (!lines.real || !depth.real)
        return;
    struct span major = depth_major ? depth : lines, minor = depth_major ? lines : depth;
    vertex_connect(vertex, KERNEL_INPUT(offsetof(struct pack_state, from)),
                   tensor_block(tensor_index(packer->source, 0, batch), major.first, major.real,
                                minor.first, minor.real));
}

static struct span part_of(struct span whole, uint64_t begin, uint64_t step) {
    return (struct span){whole.first + begin, part_length(whole.padded, begin, step),
                         part_length(whole.real, begin, step)};
}

static void pack_panel(const struct packer *packer, uint64_t batch, uint64_t line_part,
                       uint64_t depth_part, uint64_t offset) {
    const struct matmul_plan *plan = packer->plan;
    uint64_t first_line = line_part * packer->cell_lines,
             first_depth = depth_part * plan->cell.depth;
    struct span lines = {first_line, packer->panel_lines,
                         part_length(packer->lines, first_line, packer->cell_lines)};
    struct span depth = {first_depth, plan->cell.depth,
                         part_length(plan->whole.depth, first_depth, plan->cell.depth)};

    bool depth_major = packer->packed.depth_major;
    uint64_t length = depth_major ? depth.padded : lines.padded;
    uint64_t width = depth_major ? lines.padded : depth.padded;
    uint64_t sharers = packer->right ? plan->parts.rows : plan->parts.columns;
    uint64_t least = LEAST_PIECE_BYTES / type_size(plan->mode->operands) / width;
    uint64_t step = round_up(max_u64(divide_up(length, sharers), least),
                             depth_major ? amp_unit_elements(plan->mode) : packer->block_lines);
    for (uint64_t piece = 0; piece * step < length; piece++) {
        /* With fewer pieces than sharers, neighbouring panels start on different ones. */
        uint64_t sharer = (piece + line_part * divide_up(length, step)) % sharers;
        struct product_size at = packer->right
                                     ? (struct product_size){sharer, line_part, depth_part}
                                     : (struct product_size){line_part, sharer, depth_part};
        unsigned tile = tile_for_job(packer->source->graph, plan_cell_number(plan, batch, at),
                                     plan_cell_count(plan));
        uint64_t begin = piece * step;
        pack_piece(packer, batch, depth_major ? lines : part_of(lines, begin, step),
                   depth_major ? part_of(depth, begin, step) : depth, offset + begin * width, tile);
    }
}

struct packed_operand matmul_pack(struct compute_set *set, const struct matmul_plan *plan,
                                  const struct tensor *operand, bool right) {
    struct graph *graph = operand->graph;
    bool as_given = contiguous_pairs(operand, 2) >= contiguous_pairs(operand, 1);
    struct packer packer = {.set = set,
                            .plan = plan,
                            .right = right,
                            .source = as_given ? operand : tensor_transpose(operand),
                            .lines = right ? plan->whole.columns : plan->whole.rows,
                            .cell_lines = right ? plan->cell.columns : plan->cell.rows,
                            .panel_lines = right ? plan->cell.columns : plan->padded_rows,
                            .block_lines = right ? plan->mode->columns : 1};
    uint64_t line_parts = right ? plan->parts.columns : plan->parts.rows;
    uint64_t panel_elements = packer.panel_lines * plan->cell.depth;
    uint64_t elements = plan->batch * line_parts * plan->parts.depth * panel_elements;
    packer.packed =
        (struct packed_operand){graph_add_variable(graph, operand->type, 1, &elements,
                                                   right ? "right_panels" : "left_panels"),
                                panel_elements, as_given == right};

    for (uint64_t panel = 0; panel * panel_elements < elements && graph_ok(graph); panel++)
        pack_panel(&packer, panel / plan->parts.depth / line_parts,
                   panel / plan->parts.depth % line_parts, panel % plan->parts.depth,
                   panel * panel_elements);
    return packer.packed;
}
