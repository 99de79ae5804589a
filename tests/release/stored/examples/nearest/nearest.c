/* Finds the stored vector of 1,536 dimensions that is nearest to a query by cosine distance, on
 * the tiles and on the host. The vectors are loaded once and stay in SRAM.
 *
 * usage: nearest [VECTORS [TILES]] */
#include "../example.h"

enum { DIMENSIONS = 1536, QUERY_COUNT = 2 };
enum { LOAD_VECTORS, SEARCH, PROGRAM_COUNT };

struct match {
    int32_t index;
    float distance;
};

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
    ipusim_release(vectors);
    ipusim_release(query);
    ipusim_release(distances);
    return load_engine(device, graph, programs, PROGRAM_COUNT);
}

static struct match search_on_host(const float *vectors, uint64_t count, const float *query) {
    struct match best = {-1, INFINITY};
    for (uint64_t index = 0; index < count; index++) {
        const float *vector = vectors + index * DIMENSIONS;
        double dot = 0, vector_square = 0, query_square = 0;
        for (int i = 0; i < DIMENSIONS; i++) {
            dot += (double)vector[i] * query[i];
            vector_square += (double)vector[i] * vector[i];
            query_square += (double)query[i] * query[i];
        }
        double distance = 1 - dot / sqrt(vector_square * query_square);
        if (distance < best.distance)
            best = (struct match){(int32_t)index, (float)distance};
    }
    return best;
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
        struct match expected = search_on_host(vectors, count, query);
        printf("tiles: vector %" PRId32 " at %.6f; host: vector %" PRId32 " at %.6f\n", found.index,
               found.distance, expected.index, expected.distance);
        agrees &= found.index == expected.index && fabsf(found.distance - expected.distance) < 1e-5;
    }
    ipusim_release(engine);
    ipusim_release(device);
    free(vectors);
    return verdict(agrees);
}
