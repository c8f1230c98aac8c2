// The last rank works twice as long before a barrier.
//
// property: wait-at-barrier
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
        solve();
        refine(extra(rank == size - 1, size));
        planted_check(MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS); // waits here
    }
    return finish();
}
