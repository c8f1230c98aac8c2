// Even ranks work twice as long before they send to their odd neighbours.
//
// property: late-sender
// severity: 0.25
// waiting:  r % 2 == 1
// culprits: r % 2 == 0
// cause:    refine
#include "planted_mpi.h"

DISTINCT void solve(void) { WORK(1); }
DISTINCT void refine(double units) { WORK(units); }

int main(void) {
    start();
    while (planted_next()) {
        int value = -1, iteration = planted_iteration();
        solve();
        refine(extra(rank % 2 == 0, 2));
        if (rank % 2 == 0) {
            MPI_Send(&iteration, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(&value, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // waits here
            planted_check(value == iteration);
        }
    }
    return finish();
}
