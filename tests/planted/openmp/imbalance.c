// The second of two iterations has more work, so one thread waits at the end of the region.
// property: omp-imbalance
// severity: 0.25
// cause:    refine
#include <omp.h>

#include "planted.h"

DISTINCT void refine(double units) { WORK(units); }

DISTINCT void smooth(void) { WORK(1); }

int main(void) {
    planted_begin(0, 1);
    while (planted_next()) {
#pragma omp parallel for // waits here
        for (int part = 0; part < 2; part++) {
            smooth();
            refine(planted_fixed() ? 0.5 : part);
        }
    }
    return planted_end();
}
