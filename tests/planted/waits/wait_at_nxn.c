// The last rank works twice as long before all add up a number.
//
// property: wait-at-nxn
// severity: 0.5 * (n - 1) / n
// waiting:  r < n - 1
// culprits: r == n - 1
// cause:    refine
#include "planted_mpi.h"

DISTINCT void solve(void) { WORK(1); }
DISTINCT void refine(double units) { WORK(units); }

int main(void) {
    start();
    while (planted_next()) {
        int sum = planted_iteration();
        solve();
        refine(extra(rank == size - 1, size));
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); // waits here
        planted_check(sum == size * planted_iteration());
    }
    return finish();
}
