// Two thirds of the work are done under a lock, which is therefore always taken.
// property: omp-contention
// severity: 0.25
// cause:    insert
#include <omp.h>

#include "planted.h"

DISTINCT void insert(double units) { WORK(units); }

DISTINCT void search(void) { WORK(0.5); }

int main(void) {
    planted_begin(0, 1);
    omp_lock_t table;
    omp_init_lock(&table);
#pragma omp parallel
    while (planted_next()) {
        search();
        omp_set_lock(&table); // waits here
        insert(planted_fixed() ? 0.1 : 1);
        omp_unset_lock(&table);
    }
    return planted_end();
}
