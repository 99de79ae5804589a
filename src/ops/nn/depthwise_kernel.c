/* Generates the loop of a depthwise convolution, with the taps of one window unrolled. */
#include "isa/csr.h"
#include "src/ops/nn/depthwise.h"
#include "src/toolchain/builder/block.h"

/* The $m registers. The first two hold the packed pointers to x and to the weights. */
enum { X_PACE, WEIGHTS_PACE, RESULT, COUNT, SEGMENTS, STRIDES, RESULT_STEP, X, WEIGHTS, SCRATCH };
/* The pairs of $a registers. */
enum { VALUES = 0, FACTORS = 2, BIAS = 4, BOUNDS = 6 };

enum { STRIDE_BITS = 10, MOST_STRIDE = 511, WORD_BYTES = 8, ZERO_ACCUMULATORS = 8 };
/* The choices of a pace instruction: the fields of its stride register. */
enum { NEXT_TAP = 1, NEXT_ROW = 2, NEXT_WEIGHTS = 3 };

/* Words from a window's first tap to this one. */
static int64_t tap_offset(const struct depthwise_plan *plan, uint64_t tap) {
    uint64_t offset = 0, step = plan->box_channels / 2;
    for (unsigned i = plan->rank; i--;) {
        offset += tap % plan->axes[i].kernel * plan->axes[i].dilation * step;
        tap /= plan->axes[i].kernel;
        step *= plan->inputs[i];
    }
    return (int64_t)offset;
}

/* The step after a tap, if a stride can hold it; or else 0. */
static int64_t stride_after(const struct depthwise_plan *plan, uint64_t tap) {
    int64_t step = tap + 1 < plan->taps ? tap_offset(plan, tap + 1) - tap_offset(plan, tap) : 0;
    return step <= MOST_STRIDE ? step : 0;
}

static void write_window(const struct depthwise_plan *plan, const int64_t strides[4], bool clamps,
                         struct block *body) {
    int64_t next_window = (int64_t)(plan->axes[plan->rank - 1].stride * plan->box_channels / 2);
    for (uint64_t tap = 0; tap < plan->taps; tap++) {
        int64_t wanted = tap + 1 < plan->taps ? tap_offset(plan, tap + 1) : next_window;
        int64_t step = wanted - tap_offset(plan, tap);
        unsigned pace = step == strides[NEXT_ROW] ? NEXT_ROW : NEXT_TAP;
        PACK(body, ISA_OP_LD2X64PACE, a_pair(VALUES), a_pair(FACTORS), m_pair(X_PACE),
             m_reg(STRIDES), imm(pace | NEXT_WEIGHTS << 2));
        PACK(body, ISA_OP_F32V2MAC, a_pair(VALUES), a_pair(FACTORS));
        if (step != strides[pace])
            PACK(body, ISA_OP_ADD, m_reg(X_PACE), m_reg(X_PACE),
                 imm((step - strides[pace]) * WORD_BYTES));
    }
    PACK(body, ISA_OP_ADD, m_reg(WEIGHTS_PACE), m_reg(WEIGHTS_PACE),
         imm(-(int64_t)plan->taps * strides[NEXT_WEIGHTS] * WORD_BYTES));
    PACK(body, ISA_OP_F32V2GINA, a_pair(VALUES), REG_AZEROS, imm(0));
    PACK(body, ISA_OP_F32V2ADD, a_pair(VALUES), a_pair(VALUES), a_pair(BIAS));
    if (clamps)
        PACK(body, ISA_OP_F32V2CLAMP, a_pair(VALUES), a_pair(VALUES), a_pair(BOUNDS));
    PACK(body, ISA_OP_ST64STEP, a_pair(VALUES), REG_MZERO, m_reg(RESULT), m_reg(RESULT_STEP));
}

/* Adds the segment's next field, which counts bytes, to a pointer of the state. */
static void load_pointer(struct code *code, int reg, size_t field) {
    EMIT(code, ISA_OP_LDZ16STEP, m_reg(SCRATCH), REG_MZERO, m_reg(SEGMENTS), imm(1));
    EMIT(code, ISA_OP_LD32, m_reg(reg), REG_VERTEX_BASE, REG_MZERO, imm((int64_t)field / 4));
    EMIT(code, ISA_OP_ADD, m_reg(reg), m_reg(reg), m_reg(SCRATCH));
}

const struct codelet *depthwise_codelet(struct graph *graph, const struct depthwise_plan *plan,
                                        bool clamps) {
    int64_t pairs = (int64_t)plan->box_channels / 2;
    int64_t strides[] = {0, stride_after(plan, 0),
                         stride_after(plan, plan->axes[plan->rank - 1].kernel - 1), pairs};
    struct code code = kernel_code(graph, ISA_WORKER);
    code_bundle(&code, INSTRUCTION(ISA_OP_GET, m_reg(SEGMENTS), imm(CSR_WSR)),
                INSTRUCTION(ISA_OP_SETZI, a_reg(0), imm(ZERO_ACCUMULATORS)));
    code_bundle(&code,
                INSTRUCTION(ISA_OP_AND, m_reg(SEGMENTS), m_reg(SEGMENTS), imm(SIM_MAX_WORKERS - 1)),
                INSTRUCTION(ISA_OP_UPUT, imm(CSR_FP_CLR & 0xff), a_reg(0)));
    EMIT(&code, ISA_OP_ADD, m_reg(SEGMENTS), m_reg(SEGMENTS),
         imm(sizeof(struct depthwise_state) / 4));
    EMIT(&code, ISA_OP_LD32, m_reg(SEGMENTS), REG_VERTEX_BASE, REG_MZERO, m_reg(SEGMENTS));
    EMIT(&code, ISA_OP_ADD, m_reg(SEGMENTS), m_reg(SEGMENTS), REG_VERTEX_BASE);
    code_constant(
        &code, m_reg(STRIDES),
        (uint32_t)(strides[1] | strides[2] << STRIDE_BITS | strides[3] << 2 * STRIDE_BITS));
    code_constant(&code, m_reg(RESULT_STEP), (uint32_t)pairs);
    EMIT(&code, ISA_OP_LD64, a_pair(BOUNDS), REG_VERTEX_BASE, REG_MZERO,
         imm(offsetof(struct depthwise_state, least) / WORD_BYTES));
    struct code_label test = code_label(&code);
    EMIT(&code, ISA_OP_BRI, to_label(test));

    struct code_label segment = code_here(&code);
    load_pointer(&code, X, offsetof(struct depthwise_state, x));
    load_pointer(&code, WEIGHTS, offsetof(struct depthwise_state, weights));
    load_pointer(&code, RESULT, offsetof(struct depthwise_state, result));
    EMIT(&code, ISA_OP_LD64, a_pair(BIAS), m_reg(WEIGHTS), REG_MZERO,
         imm((int64_t)plan->taps * pairs));
    EMIT(&code, ISA_OP_TAPACK, m_pair(X_PACE), m_reg(X), m_reg(WEIGHTS), REG_MZERO);
    struct block body = {0};
    write_window(plan, strides, clamps, &body);
    code_loop(&code, m_reg(COUNT), &body);
    block_free(&body);
    code_bind(&code, test);
    EMIT(&code, ISA_OP_LDZ16STEP, m_reg(COUNT), REG_MZERO, m_reg(SEGMENTS), imm(1));
    EMIT(&code, ISA_OP_BRNZ, m_reg(COUNT), to_label(segment));
    EMIT(&code, ISA_OP_EXITZ, REG_MZERO);
    return kernel_from_code(graph, "depthwise", IPUSIM_MULTI_VERTEX, &code);
}
