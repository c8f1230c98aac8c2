// Odd and even ranks have a communicator each, made at the start and numbered backwards.
// Only the odd one is out of balance, and its rank 0 is the last of the world. Needs 4 ranks.
//
// property: wait-at-nxn
// severity: 0.5 * (n / 2 - 1) / n
// waiting:  r % 2 == 1 && r < n - 1
// culprits: r == n - 1
// cause:    refine
#include "planted_mpi.h"

DISTINCT void solve(void) { WORK(1); }
DISTINCT void refine(void) { WORK(1); }
DISTINCT void tidy(void) { WORK(1); }

int main(void) {
    start();
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    while (planted_next()) {
        int sum = planted_iteration();
        solve();
        if (rank % 2 == 0) tidy();
        if (rank == size - 1) refine();
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, half); // waits here
        planted_check(sum == size / 2 * planted_iteration());
    }
    return finish();
}
