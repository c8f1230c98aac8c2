// Each region has two microseconds of work. What that loses depends on the runtime and the machine,
// so the program states the answer itself: how much longer the pieces take than without regions.
// property: omp-overhead
// also:     omp-imbalance omp-serial
#include <omp.h>
#include <stdio.h>

#include "planted.h"

// Not a local variable, which the workers would fetch from the primary thread's cache in every region.
static double units;

DISTINCT void update(void) {
    for (planted_work_begin(units); planted_work_remains();) {}
}

static double units_without_regions(int pieces) {
    double least = 1e9;
    for (int trial = 0; trial < 5; trial++) {
        double start = planted_clock();
        for (int piece = 0; piece < pieces; piece++) update();
        double taken = planted_clock() - start;
        if (taken < least) least = taken;
    }
    return least;
}

int main(void) {
    planted_begin(0, 1);
    int pieces = planted_fixed() ? 1 : 5000;
    units = 1.0 / pieces;
    double needed = units_without_regions(pieces), start = planted_clock();
    while (planted_next()) {
        for (int piece = 0; piece < pieces; piece++) {
#pragma omp parallel // waits here
            update();
        }
    }
    printf("share lost %.4f\n", 1 - needed * (planted_iteration() + 1) / (planted_clock() - start));
    return planted_end();
}
