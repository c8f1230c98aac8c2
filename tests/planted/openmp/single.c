// One thread works in a single section while the other waits for it.
// property: omp-serial
// severity: 0.25
// cause:    assemble
#include <omp.h>

#include "planted.h"

DISTINCT void assemble(double units) { WORK(units); }

DISTINCT void smooth(void) { WORK(1); }

int main(void) {
    planted_begin(0, 1);
    while (planted_next()) {
#pragma omp parallel
        {
#pragma omp single // waits here
            assemble(planted_fixed() ? 0 : 1);
            smooth();
        }
    }
    return planted_end();
}
