// Two thirds of the work are done under a critical section, which is therefore always taken.
// property: omp-contention
// severity: 0.25
// cause:    insert
#include <omp.h>

#include "planted.h"

DISTINCT void insert(double units) { WORK(units); }

DISTINCT void search(void) { WORK(0.5); }

int main(void) {
    planted_begin(0, 1);
#pragma omp parallel
    while (planted_next()) {
        search();
#pragma omp critical // waits here
        insert(planted_fixed() ? 0.1 : 1);
    }
    return planted_end();
}
