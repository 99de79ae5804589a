/* Answers queries (head, relation, ?) of a knowledge graph with TransE's score: the best tails are
 * the entities nearest to head + relation. The embeddings are halves, and stay in SRAM.
 *
 * usage: knowledge [ENTITIES [TILES]] */
#include "../example.h"

enum { DIMENSIONS = 64, RELATIONS = 50, QUERIES = 16, ANSWERS = 10 };
enum { LOAD_EMBEDDINGS, ANSWER, PROGRAM_COUNT };

static ipusim_engine *build(ipusim_device *device, uint64_t count) {
    ipusim_graph *graph;
    ipusim_program *programs[PROGRAM_COUNT];
    must(ipusim_graph_create(device, &graph, &error));
    for (int i = 0; i < PROGRAM_COUNT; i++)
        must(ipusim_program_create(graph, &programs[i], &error));
    ipusim_program *load = programs[LOAD_EMBEDDINGS], *answer = programs[ANSWER];
    const char *table_names[] = {"entities", "relations"}, *index_names[] = {"heads", "links"};
    uint64_t rows[] = {count, RELATIONS}, queries = QUERIES;
    ipusim_tensor *tables[2], *found[2], *targets, *distances, *scores, *tails;
    for (int i = 0; i < 2; i++) {
        uint64_t shape[] = {rows[i], DIMENSIONS};
        tables[i] = stream_in(graph, load, table_names[i], IPUSIM_HALF, 2, shape, DIMENSIONS);
        ipusim_tensor *indices =
            stream_in(graph, answer, index_names[i], IPUSIM_INT32, 1, &queries, 0);
        must(ipusim_op_gather(answer, tables[i], indices, 0, index_names[i], &found[i], &error));
        ipusim_release(indices);
    }
    must(ipusim_op_map(answer, "a + b", found, 2, "translate", &targets, &error));
    must(ipusim_op_pairwise_distance(answer, IPUSIM_METRIC_SQUARED_L2, targets, tables[0], "score",
                                     &distances, &error));
    ipusim_sort_options smallest = {.size = sizeof smallest, .reversed = 1};
    must(ipusim_op_top_k(answer, distances, 1, ANSWERS, &smallest, NULL, &scores, &tails, &error));
    stream_out(graph, answer, "scores", scores);
    stream_out(graph, answer, "tails", tails);
    ipusim_tensor *handles[] = {tables[0], tables[1], found[0], found[1], targets, distances};
    for (size_t i = 0; i < sizeof handles / sizeof *handles; i++)
        ipusim_release(handles[i]);
    return load_engine(device, graph, programs, PROGRAM_COUNT);
}

/* Whole numbers from -16 to 15, so that the tiles' arithmetic is exact. */
struct embeddings {
    int8_t *values;
    uint16_t *halves;
    uint64_t bytes; /* of the halves */
};

static uint16_t half_of(int value) {
    int exponent;
    float fraction = frexpf((float)abs(value), &exponent);
    int bits = value ? (exponent + 14) << 10 | ((int)(fraction * 2048) & 1023) : 0;
    return (uint16_t)(bits | (value < 0) << 15);
}

static struct embeddings make_embeddings(uint64_t rows) {
    uint64_t count = rows * DIMENSIONS;
    struct embeddings made = {allocate(count, 1), allocate(count, 2), 2 * count};
    for (uint64_t i = 0; i < count; i++) {
        made.values[i] = (int8_t)((int)(32 * random_unit()) - 16);
        made.halves[i] = half_of(made.values[i]);
    }
    return made;
}

static int check_query(const int8_t *entities, uint64_t count, const int8_t *head,
                       const int8_t *relation, const int32_t *tails, const float *scores) {
    double *distances = allocate(count, sizeof *distances);
    for (uint64_t tail = 0; tail < count; tail++)
        for (int i = 0; i < DIMENSIONS; i++) {
            int gap = head[i] + relation[i] - entities[tail * DIMENSIONS + i];
            distances[tail] += gap * gap;
        }
    int agrees = 1;
    for (int rank = 0; rank < ANSWERS; rank++) {
        uint64_t best = index_of_least(distances, count);
        agrees &= tails[rank] == (int32_t)best && scores[rank] == distances[best];
        distances[best] = INFINITY;
    }
    free(distances);
    return agrees;
}

int main(int argc, char **argv) {
    uint64_t count = argument(argc, argv, 1, 100000);
    ipusim_device *device = open_device(argument(argc, argv, 2, 1472));
    ipusim_engine *engine = build(device, count);

    struct embeddings entities = make_embeddings(count), relations = make_embeddings(RELATIONS);
    int32_t heads[QUERIES], links[QUERIES], tails[QUERIES][ANSWERS];
    float scores[QUERIES][ANSWERS];
    for (int query = 0; query < QUERIES; query++) {
        heads[query] = (int32_t)(random_unit() * (double)count);
        links[query] = (int32_t)(random_unit() * RELATIONS);
    }
    connect_stream(engine, "entities", entities.halves, entities.bytes);
    connect_stream(engine, "relations", relations.halves, relations.bytes);
    connect_stream(engine, "heads", heads, sizeof heads);
    connect_stream(engine, "links", links, sizeof links);
    connect_stream(engine, "tails", tails, sizeof tails);
    connect_stream(engine, "scores", scores, sizeof scores);
    must(ipusim_engine_run(engine, LOAD_EMBEDDINGS, &error));
    print_cycles(engine, device, "load");
    must(ipusim_engine_run(engine, ANSWER, &error));
    print_cycles(engine, device, "answer");
    printf("(%" PRId32 ", %" PRId32 ", ?): %" PRId32 " at %g, then %" PRId32 " at %g\n", heads[0],
           links[0], tails[0][0], scores[0][0], tails[0][1], scores[0][1]);

    int agrees = 1;
    for (int query = 0; query < QUERIES; query++)
        agrees &= check_query(
            entities.values, count, entities.values + (size_t)heads[query] * DIMENSIONS,
            relations.values + (size_t)links[query] * DIMENSIONS, tails[query], scores[query]);
    ipusim_release(engine);
    ipusim_release(device);
    free(entities.values);
    free(entities.halves);
    free(relations.values);
    free(relations.halves);
    return verdict(agrees);
}
