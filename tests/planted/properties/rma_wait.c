// The last rank comes late to the fence that ends an epoch of one-sided writes.
//
// property: rma-wait
// severity: 0.5 * (n - 1) / n
// waiting:  r < n - 1
// culprits: r == n - 1
// cause:    refine
#include "planted_mpi.h"

DISTINCT void solve(void) { WORK(1); }
DISTINCT void refine(double units) { WORK(units); }

int main(void) {
    start();
    int *slots;
    MPI_Win window;
    // With a window of only two slots, MPICH 4.0 does not deliver the writes.
    MPI_Win_allocate(1024 * sizeof *slots, sizeof *slots, MPI_INFO_NULL, MPI_COMM_WORLD, &slots, &window);
    MPI_Win_fence(0, window);
    while (planted_next()) {
        int iteration = planted_iteration(), slot = iteration % 2;
        solve();
        refine(extra(rank == size - 1, size));
        MPI_Put(&iteration, 1, MPI_INT, (rank + 1) % size, slot, 1, MPI_INT, window);
        MPI_Win_fence(0, window); // waits here
        planted_check(slots[slot] == iteration);
    }
    MPI_Win_free(&window);
    return finish();
}
