/* Blurs a ring of numbers, of which each tile holds a stretch. */
#include <ipu_tile.h>

enum { SHARE = 2, CELLS = SHARE * IPU_WORKERS };

float x[1 + CELLS + 1]; /* at each end, a copy of the neighbouring tile's nearest cell */
float y[CELLS];

void blur(const float *from, float *to, int n);

IPU_EXCHANGE(halo);

IPU_WORKER(blur_share, worker) { blur(x + worker * SHARE, y + worker * SHARE, SHARE); }

IPU_SUPERVISOR void _start(void) {
    halo();
    ipu_run_workers(blur_share);
}
