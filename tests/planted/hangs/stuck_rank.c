// Rank 1 is in a loop that does not end until the test is over. All others wait for it in a sum.
//
// property: no-progress
// waiting:  r != 1
// culprits: r == 1
// cause:    converge
#include "planted_mpi.h"

DISTINCT void converge(void) {
    while (planted_next()) WORK(1);
}

int main(void) {
    start();
    int count = 1;
    planted_next();
    if (rank == 1) converge();
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); // waits here
    planted_check(count == size);
    return finish();
}
