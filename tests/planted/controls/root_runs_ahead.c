// The root makes its broadcasts early and works afterwards, so it is up to two broadcasts ahead.
//
// property: none
#include "planted_mpi.h"

enum { ROUNDS = 4 };

DISTINCT void solve(double units) { WORK(units); }

int main(void) {
    start();
    while (planted_next()) {
        for (int round = 0; round < ROUNDS; round++) {
            int value = rank == 0 ? planted_iteration() + round : -1;
            solve(rank == 0 ? 0.5 : 1);
            MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
            planted_check(value == planted_iteration() + round);
        }
        if (rank == 0) solve(0.5 * ROUNDS);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return finish();
}
