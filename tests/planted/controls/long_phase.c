// All ranks compute, for as long as they are left to, without a call to MPI. That is no hang.
//
// property: none
#include "planted_mpi.h"

DISTINCT void solve(double units) { WORK(units); }

int main(void) {
    start();
    while (planted_next()) {
        solve(1);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return finish();
}
