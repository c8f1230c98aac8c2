// Work that is divided among the ranks, and bookkeeping that grows with their number.
#include "planted_mpi.h"

DISTINCT void solve(void) { SLEEP(32.0 / size); }
DISTINCT void list_peers(void) { SLEEP(0.1 * size); }

int main(void) {
    start();
    while (planted_next()) {
        int sum = 1;
        solve();
        list_peers();
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        planted_check(sum == size);
    }
    return finish();
}
