// The extra work comes first, so the culprit is in innocent code for as long as the others wait.
//
// property: wait-at-nxn
// severity: (n - 1) / n / 3
// waiting:  r != 1
// culprits: r == 1
// cause:    refine
#include "planted_mpi.h"

DISTINCT void solve(void) { WORK(2); }
DISTINCT void refine(double units) { WORK(units); }

int main(void) {
    start();
    while (planted_next()) {
        int sum = planted_iteration();
        refine(extra(rank == 1, size));
        solve();
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); // waits here
        planted_check(sum == size * planted_iteration());
    }
    return finish();
}
