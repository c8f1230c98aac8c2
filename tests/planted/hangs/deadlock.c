// Ranks 0 to 2 each receive from the next before they send. The others wait for them at a barrier.
// The job never ends.
//
// property: no-progress
// culprits: r < 3
#include "planted_mpi.h"

enum { CYCLE = 3 };

int main(void) {
    start();
    planted_next();
    if (rank < CYCLE) {
        int value;
        MPI_Recv(&value, 1, MPI_INT, (rank + 1) % CYCLE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // waits here
        MPI_Send(&value, 1, MPI_INT, (rank + CYCLE - 1) % CYCLE, 0, MPI_COMM_WORLD);
    }
    MPI_Barrier(MPI_COMM_WORLD); // waits here
    return finish();
}
