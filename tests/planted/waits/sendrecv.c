// A shift around a ring, which rank 0 holds up.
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
        int out = planted_iteration(), in = -1;
        MPI_Status status;
        solve();
        refine(extra(rank == 0, size));
        MPI_Sendrecv(&out, 1, MPI_INT, right, 0, &in, 1, MPI_INT, left, 0, MPI_COMM_WORLD, &status); // waits here
        planted_check(in == out && status.MPI_SOURCE == left);
    }
    return finish();
}
