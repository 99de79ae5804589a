/* SELECT COUNT(*), SUM(price), AVG(price) FROM sales WHERE quantity >= 10 AND price < 75,
 * and SELECT COUNT(*), SUM(cents) FROM sales GROUP BY quantity, on the tiles and on the host.
 *
 * usage: query [ROWS [TILES]] */
#include "../example.h"

enum { QUANTITIES = 50 };
enum { LOAD_TABLE, QUERY, GROUP_BY, PROGRAM_COUNT };

/* An expression of two operands, which it names a and b. */
static ipusim_tensor *map(ipusim_program *program, const char *expression, ipusim_tensor *a,
                          ipusim_tensor *b, const char *name) {
    ipusim_tensor *operands[] = {a, b}, *result;
    must(ipusim_op_map(program, expression, operands, 2, name, &result, &error));
    return result;
}

static ipusim_tensor *reduce(ipusim_program *program, ipusim_reduction reduction,
                             ipusim_tensor *column) {
    ipusim_tensor *result;
    must(ipusim_op_reduce(program, reduction, column, NULL, 0, NULL, &result, &error));
    ipusim_release(column);
    return result;
}

/* The totals have 64 bits: at the full size they pass what 32 can hold. */
static void group_by(ipusim_graph *graph, ipusim_program *program, ipusim_tensor *quantity,
                     ipusim_tensor *cents) {
    ipusim_tensor *sizes, *totals;
    must(ipusim_op_segment_reduce(program, IPUSIM_REDUCE_COUNT, NULL, quantity, QUANTITIES, "sizes",
                                  &sizes, &error));
    must(ipusim_op_segment_reduce(program, IPUSIM_REDUCE_SUM, cents, quantity, QUANTITIES, "totals",
                                  &totals, &error));
    stream_out(graph, program, "sizes", sizes);
    stream_out(graph, program, "totals", totals);
}

static int run_group_by(ipusim_engine *engine, ipusim_device *device, const int32_t *quantities,
                        const int32_t *cents, uint64_t rows) {
    int64_t sizes[QUANTITIES], totals[QUANTITIES], host_sizes[QUANTITIES] = {0},
                                                   host_totals[QUANTITIES] = {0};
    for (uint64_t row = 0; row < rows; row++) {
        host_sizes[quantities[row]]++;
        host_totals[quantities[row]] += cents[row];
    }
    connect_stream(engine, "sizes", sizes, sizeof sizes);
    connect_stream(engine, "totals", totals, sizeof totals);
    must(ipusim_engine_run(engine, GROUP_BY, &error));
    print_cycles(engine, device, "group by");
    printf("quantity 7: COUNT %" PRId64 ", SUM %" PRId64 "\n", sizes[7], totals[7]);
    return !memcmp(sizes, host_sizes, sizeof sizes) && !memcmp(totals, host_totals, sizeof totals);
}

static ipusim_engine *build(ipusim_device *device, uint64_t rows) {
    ipusim_graph *graph;
    ipusim_program *programs[PROGRAM_COUNT];
    must(ipusim_graph_create(device, &graph, &error));
    for (int i = 0; i < PROGRAM_COUNT; i++)
        must(ipusim_program_create(graph, &programs[i], &error));
    /* The columns are mapped alike, so a row lies on one tile and only the totals travel. */
    ipusim_program *load = programs[LOAD_TABLE], *query = programs[QUERY];
    ipusim_tensor *quantity = stream_in(graph, load, "quantity", IPUSIM_INT32, 1, &rows, 32);
    ipusim_tensor *price = stream_in(graph, load, "price", IPUSIM_FLOAT, 1, &rows, 32);
    ipusim_tensor *cents = stream_in(graph, load, "cents", IPUSIM_INT32, 1, &rows, 32);
    group_by(graph, programs[GROUP_BY], quantity, cents);

    ipusim_tensor *chosen = map(query, "a >= 10 && b < 75", quantity, price, "where");
    ipusim_tensor *prices = map(query, "select(a, b, 0)", chosen, price, "filter");
    ipusim_tensor *count = reduce(query, IPUSIM_REDUCE_COUNT, chosen);
    ipusim_tensor *sum = reduce(query, IPUSIM_REDUCE_SUM, prices);
    stream_out(graph, query, "average",
               map(query, "a / float32(max(b, 1))", sum, count, "average"));
    stream_out(graph, query, "count", count);
    stream_out(graph, query, "sum", sum);
    ipusim_release(quantity);
    ipusim_release(price);
    ipusim_release(cents);
    return load_engine(device, graph, programs, PROGRAM_COUNT);
}

int main(int argc, char **argv) {
    uint64_t rows = argument(argc, argv, 1, 10000000);
    ipusim_device *device = open_device(argument(argc, argv, 2, 1472));
    ipusim_engine *engine = build(device, rows);

    int32_t *quantities = allocate(rows, sizeof *quantities), count, host_count = 0;
    float *prices = allocate(rows, sizeof *prices), sum, average;
    int32_t *cents = allocate(rows, sizeof *cents);
    double host_sum = 0;
    for (uint64_t row = 0; row < rows; row++) {
        quantities[row] = (int32_t)(QUANTITIES * random_unit());
        prices[row] = 100 * random_unit();
        cents[row] = (int32_t)(100 * prices[row]) * (quantities[row] + 1);
        if (quantities[row] >= 10 && prices[row] < 75) {
            host_count++;
            host_sum += prices[row];
        }
    }
    double host_average = host_count ? host_sum / host_count : 0;

    connect_stream(engine, "quantity", quantities, rows * sizeof *quantities);
    connect_stream(engine, "price", prices, rows * sizeof *prices);
    connect_stream(engine, "cents", cents, rows * sizeof *cents);
    connect_stream(engine, "count", &count, sizeof count);
    connect_stream(engine, "sum", &sum, sizeof sum);
    connect_stream(engine, "average", &average, sizeof average);
    must(ipusim_engine_run(engine, LOAD_TABLE, &error));
    print_cycles(engine, device, "load");
    must(ipusim_engine_run(engine, QUERY, &error));
    print_cycles(engine, device, "query");
    printf("tiles: COUNT %" PRId32 ", SUM %.7g, AVG %.7g\n", count, sum, average);
    printf("host:  COUNT %" PRId32 ", SUM %.7g, AVG %.7g\n", host_count, host_sum, host_average);
    int groups_agree = run_group_by(engine, device, quantities, cents, rows);

    ipusim_release(engine);
    ipusim_release(device);
    free(quantities);
    free(prices);
    free(cents);
    return verdict(groups_agree && count == host_count && fabs(sum - host_sum) <= 1e-5 * host_sum &&
                   fabs(average - host_average) <= 1e-5 * host_average);
}
