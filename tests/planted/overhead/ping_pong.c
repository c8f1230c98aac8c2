// Pairs of ranks pass 8 bytes back and forth until they are killed. A step is one round trip.
#include <mpi.h>
#include <stdio.h>

#include "pace.h"

int main(void) {
    int rank;
    double message = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) puts("ready"), fflush(stdout);
    for (;;) {
        if (rank % 2 == 0) MPI_Send(&message, 1, MPI_DOUBLE, rank ^ 1, 0, MPI_COMM_WORLD);
        MPI_Recv(&message, 1, MPI_DOUBLE, rank ^ 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank % 2 == 1) MPI_Send(&message, 1, MPI_DOUBLE, rank ^ 1, 0, MPI_COMM_WORLD);
        if (rank == 0) note_step();
    }
}
