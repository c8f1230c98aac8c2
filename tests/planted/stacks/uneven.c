// Rank 0 works twice as long as the others, which wait for it in a call that ends its function.
#include "planted_mpi.h"

DISTINCT void solve(void) { WORK(1); }

DISTINCT void refine(void) { WORK(1); }

DISTINCT void meet(void) { MPI_Barrier(MPI_COMM_WORLD); }

int main(void) {
    start();
    while (planted_next()) {
        if (rank == 0) refine();
        solve();
        meet();
    }
    return finish();
}
