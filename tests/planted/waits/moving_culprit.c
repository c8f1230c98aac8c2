// The extra work moves on in each iteration, so all ranks have the same totals in every function.
//
// property: wait-at-nxn
// severity: 0.4 * (n - 1) / n
// waiting:  true
// culprits: true
// cause:    refine
#include "planted_mpi.h"

DISTINCT void solve(void) { WORK(1); }
DISTINCT void refine(double units) { WORK(units); }

int main(void) {
    start();
    while (planted_next()) {
        int sum = planted_iteration();
        refine(0.5 + extra(rank == planted_iteration() % size, size));
        solve();
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); // waits here
        planted_check(sum == size * planted_iteration());
    }
    return finish();
}
