/* Writes an element-wise vertex. Each worker takes a share of the elements: first in groups that
 * fill whole words, then one by one, so that nothing past the last element is read. */
#include "src/ops/elementwise/body.h"

static unsigned log2_of(unsigned power) { return (unsigned)__builtin_ctz(power); }

/* The $m registers hold one element; a pair of $a registers holds two floats or four halves. */
static unsigned widest_lanes(const struct loop *loop) {
    static const unsigned lanes_of[] = {[CLASS_FLOAT] = 2, [CLASS_HALF] = 4, [CLASS_INTEGER] = 1};
    unsigned lanes = 4;
    for (value_id id = 1; id < loop->value_count; id++)
        lanes = (unsigned)min_u64(lanes, lanes_of[loop->values[id].class]);
    return lanes;
}

static void load_field(struct buffer *text, int to, size_t offset) {
    buffer_printf(text, "ld32 $m%d, $mvertex_base, $mzero, %zu\n", to, offset / 4);
}

/* Points a register at element M_INDEX of the tensor whose address is in the state. */
static void start_pointer(struct buffer *text, int pointer, size_t offset, ipusim_type type) {
    load_field(text, pointer, offset);
    buffer_printf(text, "shl $m%d, $m%d, %u\n", M_SPARE, M_INDEX, log2_of(type_size(type)));
    buffer_printf(text, "add $m%d, $m%d, $m%d\n", pointer, pointer, M_SPARE);
}

static void write_start(const struct loop *loop, struct buffer *text) {
    buffer_printf(text, "get $m%d, $WSR\nand $m%d, $m%d, 7\n", M_INDEX, M_INDEX, M_INDEX);
    load_field(text, M_SPARE, offsetof(struct loop_state, share));
    load_field(text, M_COUNT, offsetof(struct loop_state, elements));
    buffer_printf(text, "mul $m%d, $m%d, $m%d\n", M_INDEX, M_INDEX, M_SPARE);
    buffer_printf(text, "sub $m%d, $m%d, $m%d\n", M_COUNT, M_COUNT, M_INDEX);
    buffer_printf(text, "min $m%d, $m%d, $m%d\n", M_COUNT, M_COUNT, M_SPARE);
    buffer_printf(text, "brneg $m%d, .Ldone\n", M_COUNT);
    start_pointer(text, M_RESULT, offsetof(struct loop_state, result), loop->result_type);
    for (unsigned i = 0; i < loop->operand_count; i++)
        if (body_pointer(loop, i) != NO_POINTER)
            start_pointer(text, body_pointer(loop, i), loop_operand_offset(i),
                          loop->operands[i]->type);
}

/* Runs the body once for each whole group among the M_COUNT elements, and leaves the rest there. */
static void write_groups(const struct loop *loop, struct body_plan plan, struct buffer *text) {
    struct bundles setup = {0}, body = {0};
    body_write(loop, plan, &setup, &body);
    bundles_write(&setup, text);
    unsigned group = plan.lanes * plan.unroll;
    bool scales_index = loop->operand_count > POINTER_COUNT && plan.lanes > 1;
    if (scales_index)
        buffer_printf(text, "shr $m%d, $m%d, %u\n", M_INDEX, M_INDEX, log2_of(plan.lanes));
    /* The remainder waits in the upper half of scratch slot 0, which the body leaves alone. */
    buffer_printf(text, "and $m%d, $m%d, %u\n", M_SPARE, M_COUNT, group - 1);
    buffer_printf(text, "st32 $m%d, $mworker_base, $mzero, 1\n", M_SPARE);
    buffer_printf(text, "shr $m%d, $m%d, %u\n", M_COUNT, M_COUNT, log2_of(group));
    bundles_write_loop(&body, M_COUNT, text);
    buffer_printf(text, "ld32 $m%d, $mworker_base, $mzero, 1\n", M_COUNT);
    if (scales_index)
        buffer_printf(text, "shl $m%d, $m%d, %u\n", M_INDEX, M_INDEX, log2_of(plan.lanes));
    bundles_free(&setup);
    bundles_free(&body);
}

static void write_remainder(const struct loop *loop, struct buffer *text) {
    struct bundles setup = {0}, body = {0};
    body_write(loop, (struct body_plan){.lanes = 1, .unroll = 1, .partial = true}, &setup, &body);
    buffer_printf(text, "brz $m%d, .Ldone\n", M_COUNT);
    bundles_write(&setup, text);
    bundles_write_loop(&body, M_COUNT, text);
    bundles_free(&setup);
    bundles_free(&body);
    if (type_size(loop->result_type) == 4)
        return;
    /* The results in an unfinished word still lie at its top. A shift counts modulo 32. */
    buffer_printf(text, "mul $m%d, $m%d, -8\n", M_SPARE, M_RESULT);
    buffer_printf(text, "shr $m%d, $m%d, $m%d\n", M_PACKED, M_PACKED, M_SPARE);
    buffer_printf(text, "add $m%d, $m%d, -1\n", M_RESULT, M_RESULT);
    buffer_printf(text, "andc $m%d, $m%d, 3\n", M_RESULT, M_RESULT);
    buffer_printf(text, "st32 $m%d, $m%d, $mzero, 0\n", M_PACKED, M_RESULT);
}

void loop_write(const struct loop *loop, struct buffer *text) {
    struct body_plan plan = {.lanes = widest_lanes(loop)};
    plan.unroll = (unsigned)divide_up(4, plan.lanes * type_size(loop->result_type));
    write_start(loop, text);
    write_groups(loop, plan, text);
    if (plan.lanes * plan.unroll > 1)
        write_remainder(loop, text);
    buffer_puts(text, ".Ldone: exitz $mzero\n");
}
