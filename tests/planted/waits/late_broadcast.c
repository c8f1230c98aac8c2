// The root works twice as long before it broadcasts.
//
// property: late-broadcast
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
        int root = size - 1, value = rank == root ? planted_iteration() : -1;
        solve();
        refine(extra(rank == root, size));
        MPI_Bcast(&value, 1, MPI_INT, root, MPI_COMM_WORLD); // waits here
        planted_check(value == planted_iteration());
    }
    return finish();
}
