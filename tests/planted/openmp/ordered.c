// Two thirds of the work are in an ordered section, which sets the pace.
// property: omp-serial
// severity: 0.25
// cause:    append
// also:     omp-imbalance
#include <omp.h>

#include "planted.h"

DISTINCT void append(double units) { WORK(units); }

DISTINCT void prepare(double units) { WORK(units); }

int main(void) {
    planted_begin(0, 1);
    while (planted_next()) {
        int appended = 0;
#pragma omp parallel for ordered schedule(static, 1) // waits here
        for (int part = 0; part < 100; part++) {
            prepare(0.1);
#pragma omp ordered // waits here
            {
                append(0.2);
                planted_check(appended++ == part);
            }
        }
    }
    return planted_end();
}
