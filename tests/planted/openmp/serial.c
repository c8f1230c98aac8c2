// Half of the time is spent outside the parallel region.
// property: omp-serial
// severity: 0.25
// cause:    assemble
#include <omp.h>

#include "planted.h"

DISTINCT void assemble(double units) { WORK(units); } // waits here

DISTINCT void smooth(void) { WORK(1); }

int main(void) {
    planted_begin(0, 1);
    while (planted_next()) {
        if (!planted_fixed()) assemble(1);
#pragma omp parallel
        {
            if (planted_fixed()) assemble(0.5);
            smooth();
        }
    }
    return planted_end();
}
