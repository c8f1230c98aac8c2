// The lower half receives from any source, with any tag and no status. The upper half sends late,
// with changing tags. Messages to and from MPI_PROC_NULL must not be taken for real ones.
//
// property: late-sender
// severity: 0.25
// waiting:  r < n / 2
// culprits: r >= n / 2
// cause:    refine
#include "planted_mpi.h"

DISTINCT void solve(void) { WORK(1); }
DISTINCT void refine(double units) { WORK(units); }

int main(void) {
    start();
    while (planted_next()) {
        int value = -1, iteration = planted_iteration();
        MPI_Send(&iteration, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
        MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        solve();
        refine(extra(rank >= size / 2, 2));
        if (rank >= size / 2) {
            MPI_Send(&iteration, 1, MPI_INT, size - 1 - rank, iteration % 7, MPI_COMM_WORLD);
        } else {
            MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // waits here
            planted_check(value == iteration);
        }
    }
    return finish();
}
