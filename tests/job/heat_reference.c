/* What docs/examples/heat computes, in plain C: denormals flushed, nothing fused.
 * usage: heat-reference ROWS COLUMNS STEPS < grid > grid, both as raw float32 */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static float flush(float value) { return fabsf(value) < FLT_MIN ? copysignf(0, value) : value; }

static long rows, columns;

static float cell(const float *grid, long row, long column) {
    if (row < 0 || row >= rows || column < 0 || column >= columns)
        return 0;
    return flush(grid[row * columns + column]);
}

static void step(const float *from, float *to) {
    for (long row = 0; row < rows; row++) {
        for (long column = 0; column < columns; column++) {
            float sum = flush(cell(from, row, column - 1) + cell(from, row, column + 1));
            sum = flush(sum + cell(from, row - 1, column));
            sum = flush(sum + cell(from, row + 1, column));
            sum = flush(sum + cell(from, row, column));
            to[row * columns + column] = flush(0.2F * sum);
        }
    }
}

int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    rows = strtol(argv[1], NULL, 10);
    columns = strtol(argv[2], NULL, 10);
    long steps = strtol(argv[3], NULL, 10);
    size_t cells = (size_t)(rows * columns);
    float *grids = calloc(2 * cells, sizeof *grids);
    int failed = !grids || fread(grids, sizeof *grids, cells, stdin) != cells;
    for (long done = 0; !failed && done < steps; done++)
        step(grids + done % 2 * cells, grids + (done + 1) % 2 * cells);
    failed = failed || fwrite(grids + steps % 2 * cells, sizeof *grids, cells, stdout) != cells;
    free(grids);
    return failed;
}
