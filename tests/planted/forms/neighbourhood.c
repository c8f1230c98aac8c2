// A neighbourhood collective on a ring, which rank 0 holds up.
//
// property: wait-at-nxn late-sender
// severity: 0.5 * (n - 1) / n
// waiting:  r > 0
// culprits: r == 0
// cause:    refine
#include "planted_mpi.h"

DISTINCT void solve(void) { WORK(1); }
DISTINCT void refine(double units) { WORK(units); }

int main(void) {
    start();
    MPI_Comm ring;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]){true}, false, &ring);
    while (planted_next()) {
        int iteration = planted_iteration(), halo[2] = {-1, -1};
        solve();
        refine(extra(rank == 0, size));
        MPI_Neighbor_allgather(&iteration, 1, MPI_INT, halo, 1, MPI_INT, ring); // waits here
        planted_check(halo[0] == iteration && halo[1] == iteration);
    }
    return finish();
}
