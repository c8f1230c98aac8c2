// Of two tasks, one is twice as long. Running them is work, although it happens inside the runtime.
// property: omp-imbalance
// severity: 0.25
// cause:    refine
#include "planted.h"

namespace mesh {
DISTINCT void refine(double units) { WORK(units); }

DISTINCT void smooth() { WORK(1); }
}

int main() {
    planted_begin(0, 1);
    while (planted_next()) {
        int done = 0;
#pragma omp parallel // waits here
#pragma omp single nowait
        for (int part = 0; part < 2; part++) {
#pragma omp task shared(done)
            {
                mesh::refine(planted_fixed() ? 0.5 : part);
                mesh::smooth();
#pragma omp atomic
                done++;
            }
        }
        planted_check(done == 2);
    }
    return planted_end();
}
