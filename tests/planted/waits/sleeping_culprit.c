// The culprit is asleep while the others wait, so it gives no samples.
//
// property: wait-at-nxn
// severity: 0.5 * (n - 1) / n
// waiting:  r > 0
// culprits: r == 0
// cause:    await_input
// kind:     sleep
#include "planted_mpi.h"

DISTINCT void solve(void) { WORK(1); }
DISTINCT void await_input(void) { SLEEP(1); }

int main(void) {
    start();
    while (planted_next()) {
        int sum = planted_iteration();
        if (rank == 0) await_input();
        solve();
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); // waits here
        planted_check(sum == size * planted_iteration());
    }
    return finish();
}
