/* Solves A x = b by conjugate gradients. A is sparse and irregular, and each tile has some of its
 * rows. problem.py writes the matrix and the job. */
#include <assert.h>
#include <ipu_tile.h>
#include <stdio.h>

enum { MOST_ITERATIONS = 200 };

/* The job fills these. A column indexes p, which has this tile's part and then the other tiles'
 * elements that its rows need. */
int rows, row_ends[MOST_ROWS];
struct {
    float value;
    int column;
} entries[MOST_ENTRIES];
float r[MOST_ROWS], answer[MOST_ROWS]; /* r starts as b, and `answer` only checks x */

float x[MOST_ROWS], p[MOST_ROWS + MOST_GHOSTS], q[MOST_ROWS];
float partials[IPU_WORKERS], sum, sums[TILES], total, residual;
int has_converged;

IPU_EXCHANGE(halo);   /* from p to the ghosts in p */
IPU_EXCHANGE(gather); /* from each tile's sum to tile 0's sums */
IPU_EXCHANGE(spread); /* from tile 0's sum to each tile's total */

#define EACH(index, count) for (int index = worker; index < (count); index += IPU_WORKERS)

IPU_WORKER(multiply, worker) {
    float dot = 0;
    EACH(row, rows) {
        float product = 0;
        for (int at = row ? row_ends[row - 1] : 0; at < row_ends[row]; at++)
            product += entries[at].value * p[entries[at].column];
        q[row] = product;
        dot += p[row] * product;
    }
    partials[worker] = dot;
}

/* The first pass has no direction yet, and only measures b. */
IPU_WORKER(step, worker) {
    float alpha = residual ? residual / total : 0, dot = 0;
    EACH(row, rows) {
        x[row] += alpha * p[row];
        r[row] -= alpha * q[row];
        dot += r[row] * r[row];
    }
    partials[worker] = dot;
}

IPU_WORKER(turn, worker) {
    float beta = residual ? total / residual : 0;
    EACH(row, rows) p[row] = r[row] + beta * p[row];
}

IPU_WORKER(judge, worker) {
    if (worker == 0) {
        residual = total;
        has_converged = total < 1e-10f * TILES;
    }
}

IPU_WORKER(check, worker) { EACH(row, rows) assert(__builtin_fabsf(x[row] - answer[row]) < 1e-3f); }

IPU_WORKER(add_sums, worker) {
    float part = 0;
    EACH(tile, TILES) part += sums[tile];
    partials[worker] = part;
}

IPU_WORKER(add_partials, worker) {
    if (worker == 0) {
        sum = 0;
        for (int each = 0; each < IPU_WORKERS; each++)
            sum += partials[each];
    }
}

/* Gives every tile the total of all tiles' partials. */
IPU_SUPERVISOR void add_up(void) {
    ipu_region_begin("add up");
    ipu_run_workers(add_partials);
    gather();
    if (ipu_tile() == 0) {
        ipu_run_workers(add_sums);
        ipu_run_workers(add_partials);
    }
    spread();
    ipu_region_end();
}

IPU_SUPERVISOR void _start(void) {
    int iteration = 0;
    for (;; iteration++) {
        assert(iteration < MOST_ITERATIONS);
        ipu_run_workers(step);
        add_up();
        ipu_run_workers(turn);
        ipu_run_workers(judge);
        if (has_converged)
            break;
        ipu_region_begin("multiply");
        halo();
        ipu_run_workers(multiply);
        ipu_region_end();
        add_up();
    }
    ipu_run_workers(check);
    if (ipu_tile() == 0)
        printf("converged after %d iterations\n", iteration);
}
