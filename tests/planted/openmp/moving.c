// The extra work comes first and falls to each thread in turn, so their totals are equal. The one
// region began before any attach.
// property: omp-imbalance
// severity: 0.25
// cause:    refine
#include <omp.h>

#include "planted.h"

DISTINCT void refine(double units) { WORK(units); }

DISTINCT void smooth(void) { WORK(1); }

int main(void) {
    planted_begin(0, 1);
#pragma omp parallel
    while (planted_next()) {
#pragma omp for schedule(static) // waits here
        for (int part = 0; part < 2; part++) {
            refine(planted_fixed() ? 0.5 : part == planted_iteration() % 2);
            smooth();
        }
    }
    return planted_end();
}
