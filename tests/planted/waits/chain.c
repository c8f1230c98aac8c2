// A value passes from rank to rank. Each waits for its neighbour, but only rank 0 is to blame.
//
// property: late-sender
// severity: 0.5 * (n - 1) / n
// waiting:  r > 0
// culprits: r == 0
// cause:    refine
#include "planted_mpi.h"

DISTINCT void solve(void) { WORK(1); }
DISTINCT void refine(double units) { WORK(units); }

int main(void) {
    start();
    while (planted_next()) {
        int value = planted_iteration();
        solve();
        refine(extra(rank == 0, size));
        if (rank > 0) {
            MPI_Recv(&value, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // waits here
        }
        planted_check(value++ == planted_iteration() + rank);
        if (rank < size - 1) MPI_Send(&value, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
    }
    return finish();
}
