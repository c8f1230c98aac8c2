// Three loops with a known part of the time: one inlined, one that only calls, and one inside another
// that rank 1 alone runs. A mark gives the share of each rank's time.
#include "planted_mpi.h"

static volatile double cell = 1;
static volatile int length = 5000;

static inline __attribute__((always_inline)) void smooth(void) {
    for (int at = 0; at < length; at++) { // loop: smooth in main 0.5 0.5
        if (cell < 0) break;
        cell = cell * 0.5 + 1;
    }
}

DISTINCT void relax(void) { cell = cell / 3 + 1; }

DISTINCT void sweep(void) {
    for (int at = 0; at < length; at++) { // loop: sweep 0.25 0.5
        relax();
    }
}

DISTINCT void refine(void) {
    for (int row = 0; row < length / 1000; row++) {
        for (int column = 0; column < length; column++) { // loop: refine 0 0.25
            cell = cell * 0.25 + row;
        }
    }
}

int main(void) {
    start();
    while (planted_next()) {
        for (planted_work_begin(2); planted_work_remains();) smooth();
        for (planted_work_begin(rank == 1 ? 1 : 2); planted_work_remains();) sweep();
        for (planted_work_begin(rank == 1); planted_work_remains();) refine();
    }
    return finish();
}
