// A ring that ends within milliseconds. `ring.F90` makes the same calls.

#include <mpi.h>

int main(void) {
    int rank, size, ranks = 1;
    double out[8] = {1}, in[8];
    MPI_Request requests[2];
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    for (int lap = 0; lap < 100; lap++) {
        MPI_Send(out, 1, MPI_DOUBLE, next, 0, MPI_COMM_WORLD);
        MPI_Recv(in, 8, MPI_DOUBLE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv(in, 4, MPI_DOUBLE, previous, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out, 4, MPI_DOUBLE, next, 1, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Sendrecv(out, 2, MPI_DOUBLE, next, 2, in, 2, MPI_DOUBLE, previous, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    return ranks != size || in[0] != 1;
}
