// The last rank starts a nonblocking sum late. The wait counts at the call that completes it.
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
        MPI_Request request;
        solve();
        refine(extra(rank == size - 1, size));
        MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE); // waits here
        planted_check(sum == size * planted_iteration());
    }
    return finish();
}
