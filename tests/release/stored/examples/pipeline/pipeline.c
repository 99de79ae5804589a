/* load -> matmul -> bias + GELU -> matmul -> store, with each stage on tiles of its own. It checks
 * the results against the same stages run one after another, and measures the pipeline's period.
 *
 * usage: pipeline [TARGET [TILES_PER_CHIP [BATCHES [TRACE]]]]
 * The tiles are shared out in sixteenths, so on a pod16 each stage has whole chips. */
#include <ipusim/pod.h>

#include "../example.h"

enum { ROWS = 64, WIDTH = 256, HIDDEN = 1024, BATCH_ELEMENTS = ROWS * WIDTH, EXTRA_BATCHES = 2 };
enum { LOAD, EXPAND, ACTIVATE, CONTRACT, STORE, STAGES };

/* Each stage alone is also a program, with the stage's number. */
enum { HAND_OVER = STAGES, IN_TURN, PIPELINED, PIPELINED_LONGER, PROGRAM_COUNT };

static const char *const names[STAGES] = {"load", "matmul 1", "bias + GELU", "matmul 2", "store"};
static const uint32_t sixteenths[STAGES] = {1, 6, 2, 6, 1};

struct builder {
    ipusim_graph *graph;
    ipusim_program *programs[PROGRAM_COUNT];
    ipusim_stage stages[STAGES];
};

static ipusim_tensor *add_matrix(ipusim_graph *graph, const char *name, uint64_t rows,
                                 uint64_t columns) {
    ipusim_tensor *matrix;
    must(ipusim_graph_add_variable(graph, IPUSIM_FLOAT, (uint64_t[]){rows, columns}, 2, name,
                                   &matrix, &error));
    must(ipusim_tensor_map_linearly(matrix, 0, columns, &error));
    return matrix;
}

static ipusim_tensor *add_weights(ipusim_graph *graph, const char *name, uint64_t rows,
                                  uint64_t columns) {
    ipusim_tensor *weights = add_matrix(graph, name, rows, columns);
    float *values = allocate(rows * columns, sizeof *values);
    for (uint64_t i = 0; i < rows * columns; i++)
        values[i] = (random_unit() - 0.5F) / 4;
    must(ipusim_tensor_set_initial_value(weights, values, rows * columns * sizeof *values, &error));
    free(values);
    return weights;
}

/* Gives the stage's output. */
static ipusim_tensor *build_body(ipusim_graph *graph, ipusim_program *body, int stage,
                                 ipusim_tensor *input) {
    ipusim_tensor *output = NULL, *weights = NULL;
    if (stage == LOAD) {
        output = stream_in(graph, body, "x", IPUSIM_FLOAT, 2, (uint64_t[]){ROWS, WIDTH}, WIDTH);
    } else if (stage == ACTIVATE) {
        weights = add_weights(graph, "bias", 1, HIDDEN);
        must(ipusim_op_map(body, "gelu(a + b)", (ipusim_tensor *[]){input, weights}, 2, NULL,
                           &output, &error));
    } else if (stage == STORE) {
        ipusim_tensor *flat;
        must(ipusim_tensor_reshape(input, &(uint64_t){BATCH_ELEMENTS}, 1, &flat, &error));
        stream_out(graph, body, "y", flat);
    } else {
        weights = stage == EXPAND ? add_weights(graph, "w1", WIDTH, HIDDEN)
                                  : add_weights(graph, "w2", HIDDEN, WIDTH);
        must(ipusim_op_matmul(body, input, weights, NULL, NULL, &output, &error));
    }
    ipusim_release(weights);
    return output;
}

/* Whatever is made after ipusim_graph_set_tiles lies on those tiles. */
static void build_stages(struct builder *builder, uint32_t tiles) {
    uint32_t first = 0;
    for (int stage = 0; stage < STAGES; stage++) {
        uint32_t count = tiles / 16 * sixteenths[stage];
        must(ipusim_graph_set_tiles(builder->graph, first, count, &error));
        uint64_t columns = stage == ACTIVATE || stage == CONTRACT ? HIDDEN : WIDTH;
        ipusim_tensor *input =
            stage == LOAD ? NULL : add_matrix(builder->graph, names[stage], ROWS, columns);
        ipusim_program *body = builder->programs[stage];
        builder->stages[stage] =
            (ipusim_stage){.size = sizeof(ipusim_stage),
                           .first_tile = first,
                           .tile_count = count,
                           .name = names[stage],
                           .body = body,
                           .input = input,
                           .output = build_body(builder->graph, body, stage, input)};
        first += count;
    }
    must(ipusim_graph_set_tiles(builder->graph, 0, 0, &error));
}

static void build_in_turn(struct builder *builder, uint32_t batches) {
    const ipusim_stage *stages = builder->stages;
    ipusim_program *batch;
    must(ipusim_program_create(builder->graph, &batch, &error));
    for (int stage = 0; stage < STAGES; stage++) {
        if (stage != LOAD)
            must(ipusim_program_copy(batch, stages[stage - 1].output, stages[stage].input, &error));
        must(ipusim_program_sequence(batch, stages[stage].body, names[stage], &error));
    }
    must(ipusim_program_repeat(builder->programs[IN_TURN], batches, batch, &error));
    ipusim_release(batch);
}

/* All four copies in one exchange, as the pipeline makes them. */
static void build_hand_over(struct builder *builder) {
    ipusim_tensor *flat[2][STAGES - 1], *ends[2];
    for (int end = 0; end < 2; end++) {
        for (int stage = 0; stage < STAGES - 1; stage++) {
            const ipusim_tensor *tensor =
                end ? builder->stages[stage + 1].input : builder->stages[stage].output;
            uint64_t elements;
            must(ipusim_tensor_describe(tensor, NULL, NULL, NULL, &elements, &error));
            must(ipusim_tensor_reshape(tensor, &elements, 1, &flat[end][stage], &error));
        }
        must(ipusim_tensor_concat(flat[end], STAGES - 1, 0, &ends[end], &error));
        for (int stage = 0; stage < STAGES - 1; stage++)
            ipusim_release(flat[end][stage]);
    }
    must(ipusim_program_copy(builder->programs[HAND_OVER], ends[0], ends[1], &error));
    ipusim_release(ends[0]);
    ipusim_release(ends[1]);
}

static ipusim_engine *build(ipusim_device *device, uint32_t tiles, uint32_t batches) {
    struct builder builder;
    must(ipusim_graph_create(device, &builder.graph, &error));
    for (int i = 0; i < PROGRAM_COUNT; i++)
        must(ipusim_program_create(builder.graph, &builder.programs[i], &error));
    build_stages(&builder, tiles);
    build_in_turn(&builder, batches);
    build_hand_over(&builder);
    const ipusim_stage *stages[STAGES];
    for (int stage = 0; stage < STAGES; stage++)
        stages[stage] = &builder.stages[stage];
    must(ipusim_program_pipeline(builder.programs[PIPELINED], stages, STAGES, batches, NULL,
                                 &error));
    must(ipusim_program_pipeline(builder.programs[PIPELINED_LONGER], stages, STAGES,
                                 batches + EXTRA_BATCHES, NULL, &error));
    for (int stage = 0; stage < STAGES; stage++) {
        ipusim_release((void *)stages[stage]->input);
        ipusim_release((void *)stages[stage]->output);
    }
    return load_engine(device, builder.graph, builder.programs, PROGRAM_COUNT);
}

struct session {
    ipusim_device *device;
    ipusim_engine *engine;
    float *x;
    uint64_t bytes;
};

static uint64_t run(const struct session *session, uint32_t program, float *y, const char *label) {
    connect_stream(session->engine, "x", session->x, session->bytes);
    connect_stream(session->engine, "y", y, session->bytes);
    must(ipusim_engine_run(session->engine, program, &error));
    return print_cycles(session->engine, session->device, label);
}

int main(int argc, char **argv) {
    struct session session;
    uint64_t tiles, batches = argument(argc, argv, 3, 8);
    must(ipusim_device_acquire(argc > 1 ? argv[1] : NULL, (uint32_t)argument(argc, argv, 2, 64),
                               &session.device, &error));
    must(ipusim_device_attach(session.device, &error));
    must(ipusim_device_query(session.device, "total_tiles", &tiles, &error));
    if (tiles < 16 || batches < STAGES - 1) {
        fprintf(stderr, "the pipeline needs at least 16 tiles and %d batches\n", STAGES - 1);
        return 2;
    }
    session.engine = build(session.device, (uint32_t)tiles, (uint32_t)batches);
    session.bytes = batches * BATCH_ELEMENTS * sizeof(float);
    session.x = allocate(session.bytes, 1);
    float *expected = allocate(session.bytes, 1), *y = allocate(session.bytes, 1);
    for (uint64_t i = 0; i < batches * BATCH_ELEMENTS; i++)
        session.x[i] = 2 * random_unit() - 1;

    must(ipusim_engine_set_trace(session.engine, argc > 4 ? argv[4] : NULL, &error));
    uint64_t cycles = run(&session, PIPELINED, y, "pipelined");
    must(ipusim_engine_set_trace(session.engine, NULL, &error));
    run(&session, IN_TURN, expected, "one stage after another");
    int agrees = memcmp(y, expected, session.bytes) == 0 && y[batches * BATCH_ELEMENTS - 1] != 0;
    uint64_t period = (run(&session, PIPELINED_LONGER, y, "pipelined, two batches more") - cycles) /
                      EXTRA_BATCHES;
    uint64_t slowest = 0;
    for (uint32_t stage = 0; stage < STAGES; stage++) {
        cycles = run(&session, stage, y, names[stage]);
        slowest = cycles > slowest ? cycles : slowest;
    }
    uint64_t least = slowest + run(&session, HAND_OVER, y, "hand-over");
    printf("period: %" PRIu64 " cycles, %.3f times the slowest stage and the hand-over\n", period,
           (double)period / (double)least);
    puts(agrees ? "the pipelined results are the same" : "THE PIPELINED RESULTS DIFFER");
    ipusim_release(session.engine);
    ipusim_release(session.device);
    free(session.x);
    free(expected);
    free(y);
    return !agrees;
}
