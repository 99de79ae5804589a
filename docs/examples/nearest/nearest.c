/* Finds the stored vector of 1,536 dimensions that is nearest to a query by cosine distance, on
 * the tiles and on the host; then the five nearest to each of a batch of queries. The vectors are
 * loaded once and stay in SRAM.
 *
 * usage: nearest [VECTORS [TILES]] */
#include "../example.h"

enum { DIMENSIONS = 1536, QUERY_COUNT = 2, BATCH = 8, NEIGHBOURS = 5 };
enum { LOAD_VECTORS, SEARCH, SEARCH_BATCH, PROGRAM_COUNT };

struct match {
    int32_t index;
    float distance;
};

static void add_batch_search(ipusim_graph *graph, ipusim_program *program, ipusim_tensor *vectors) {
    uint64_t shape[] = {BATCH, DIMENSIONS};
    ipusim_tensor *queries = stream_in(graph, program, "queries", IPUSIM_FLOAT, 2, shape, 0);
    ipusim_tensor *distances, *neighbours;
    ipusim_sort_options smallest = {.size = sizeof smallest, .reversed = 1};
    must(ipusim_op_pairwise_distance(program, IPUSIM_METRIC_COSINE, queries, vectors, NULL,
                                     &distances, &error));
    must(ipusim_op_top_k(program, distances, 1, NEIGHBOURS, &smallest, NULL, NULL, &neighbours,
                         &error));
    stream_out(graph, program, "neighbours", neighbours);
    ipusim_release(queries);
    ipusim_release(distances);
}

static ipusim_engine *build(ipusim_device *device, uint64_t count) {
    ipusim_graph *graph;
    ipusim_program *programs[PROGRAM_COUNT];
    must(ipusim_graph_create(device, &graph, &error));
    for (int i = 0; i < PROGRAM_COUNT; i++)
        must(ipusim_program_create(graph, &programs[i], &error));
    /* Whole vectors on each tile: a search then moves only the query and the distances. */
    ipusim_program *search = programs[SEARCH];
    uint64_t shape[] = {count, DIMENSIONS};
    ipusim_tensor *vectors =
        stream_in(graph, programs[LOAD_VECTORS], "vectors", IPUSIM_FLOAT, 2, shape, DIMENSIONS);
    ipusim_tensor *query =
        stream_in(graph, search, "query", IPUSIM_FLOAT, 1, shape + 1, DIMENSIONS);

    ipusim_tensor *distances, *index, *distance;
    must(
        ipusim_op_distance(search, IPUSIM_METRIC_COSINE, vectors, query, NULL, &distances, &error));
    must(ipusim_op_argmin(search, distances, 0, NULL, &index, &error));
    must(ipusim_op_gather(search, distances, index, 0, NULL, &distance, &error));
    stream_out(graph, search, "index", index);
    stream_out(graph, search, "distance", distance);
    add_batch_search(graph, programs[SEARCH_BATCH], vectors);
    ipusim_release(vectors);
    ipusim_release(query);
    ipusim_release(distances);
    return load_engine(device, graph, programs, PROGRAM_COUNT);
}

/* The caller frees them. */
static double *distances_on_host(const float *vectors, uint64_t count, const float *query) {
    double *distances = allocate(count, sizeof *distances);
    for (uint64_t index = 0; index < count; index++) {
        const float *vector = vectors + index * DIMENSIONS;
        double dot = 0, vector_square = 0, query_square = 0;
        for (int i = 0; i < DIMENSIONS; i++) {
            dot += (double)vector[i] * query[i];
            vector_square += (double)vector[i] * vector[i];
            query_square += (double)query[i] * query[i];
        }
        distances[index] = 1 - dot / sqrt(vector_square * query_square);
    }
    return distances;
}

static int search_batch(ipusim_engine *engine, ipusim_device *device, const float *vectors,
                        uint64_t count) {
    static float queries[BATCH][DIMENSIONS];
    int32_t neighbours[BATCH][NEIGHBOURS];
    for (int i = 0; i < BATCH * DIMENSIONS; i++)
        queries[i / DIMENSIONS][i % DIMENSIONS] = 2 * random_unit() - 1;
    connect_stream(engine, "queries", queries, sizeof queries);
    connect_stream(engine, "neighbours", neighbours, sizeof neighbours);
    must(ipusim_engine_run(engine, SEARCH_BATCH, &error));
    print_cycles(engine, device, "batch");
    int agrees = 1;
    for (int query = 0; query < BATCH; query++) {
        double *distances = distances_on_host(vectors, count, queries[query]);
        /* Rounding may swap two that are all but equally near. */
        for (int rank = 0; agrees && rank < NEIGHBOURS; rank++) {
            uint64_t found = (uint64_t)neighbours[query][rank];
            agrees = found < count &&
                     distances[found] < distances[index_of_least(distances, count)] + 1e-6;
            distances[agrees ? found : 0] = INFINITY;
        }
        free(distances);
    }
    return agrees;
}

int main(int argc, char **argv) {
    uint64_t count = argument(argc, argv, 1, 20000);
    ipusim_device *device = open_device(argument(argc, argv, 2, 1472));
    ipusim_engine *engine = build(device, count);

    float *vectors = allocate(count * DIMENSIONS, sizeof *vectors), query[DIMENSIONS];
    for (uint64_t i = 0; i < count * DIMENSIONS; i++)
        vectors[i] = 2 * random_unit() - 1;
    struct match found;
    connect_stream(engine, "vectors", vectors, count * DIMENSIONS * sizeof *vectors);
    connect_stream(engine, "query", query, sizeof query);
    connect_stream(engine, "index", &found.index, sizeof found.index);
    connect_stream(engine, "distance", &found.distance, sizeof found.distance);
    must(ipusim_engine_run(engine, LOAD_VECTORS, &error));
    print_cycles(engine, device, "load");

    int agrees = 1;
    for (int round = 0; round < QUERY_COUNT; round++) {
        /* One of the vectors, under noise. */
        const float *original = vectors + (uint64_t)(random_unit() * (double)count) * DIMENSIONS;
        for (int i = 0; i < DIMENSIONS; i++)
            query[i] = original[i] + 4 * random_unit() - 2;
        must(ipusim_engine_run(engine, SEARCH, &error));
        print_cycles(engine, device, "search");
        double *distances = distances_on_host(vectors, count, query);
        uint64_t best = index_of_least(distances, count);
        struct match expected = {(int32_t)best, (float)distances[best]};
        free(distances);
        printf("tiles: vector %" PRId32 " at %.6f; host: vector %" PRId32 " at %.6f\n", found.index,
               found.distance, expected.index, expected.distance);
        agrees &= found.index == expected.index && fabsf(found.distance - expected.distance) < 1e-5;
    }
    agrees &= search_batch(engine, device, vectors, count);
    ipusim_release(engine);
    ipusim_release(device);
    free(vectors);
    return verdict(agrees);
}
