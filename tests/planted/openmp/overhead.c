// Each region has two microseconds of work. What that loses depends on the runtime and the machine,
// so the answer is what the timers of the program say.
// property: omp-overhead
// also:     omp-imbalance omp-serial
#include <omp.h>

#include "planted.h"

DISTINCT void update(double units) {
    for (planted_work_begin(units); planted_work_remains();) {}
}

int main(void) {
    planted_begin(0, 1);
    while (planted_next()) {
        int pieces = planted_fixed() ? 1 : 5000;
        for (int piece = 0; piece < pieces; piece++) {
#pragma omp parallel // waits here
            update(1.0 / pieces);
        }
    }
    return planted_end();
}
