#include <ipu_tile.h>

int weigh(int value, int weight);
IPU_EXCHANGE(pass);

int count, weight, x[3][2], y[3][2], columns[3][3], picked[2];

IPU_WORKER(work, worker) {
    if ((int)worker < 2 * count)
        y[worker / 2][worker % 2] = weigh(x[worker / 2][worker % 2], weight);
}

IPU_SUPERVISOR void _start(void) {
    ipu_region_begin("all");
    ipu_region_begin("weigh");
    ipu_run_workers(work);
    ipu_region_end();
    pass();
    ipu_region_end();
}
