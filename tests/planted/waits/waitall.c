// A halo exchange on a ring, in which the delay of rank 0 spreads both ways to all ranks.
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
    int left = (rank + size - 1) % size, right = (rank + 1) % size;
    while (planted_next()) {
        int iteration = planted_iteration(), halo[2] = {-1, -1};
        MPI_Request requests[4];
        MPI_Irecv(&halo[0], 1, MPI_INT, left, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(&halo[1], 1, MPI_INT, right, 1, MPI_COMM_WORLD, &requests[1]);
        solve();
        refine(extra(rank == 0, size));
        MPI_Isend(&iteration, 1, MPI_INT, right, 0, MPI_COMM_WORLD, &requests[2]);
        MPI_Isend(&iteration, 1, MPI_INT, left, 1, MPI_COMM_WORLD, &requests[3]);
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE); // waits here
        planted_check(halo[0] == iteration && halo[1] == iteration);
    }
    return finish();
}
