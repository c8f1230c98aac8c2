// Rank 0 hands one block to all others in a loop of sends. First it times that loop and MPI_Bcast.
#include <stdio.h>

#include "planted_mpi.h"

enum { BYTES = 3 << 20, TRIALS = 3 };
static char block[BYTES];

DISTINCT void by_loop(void) {
    if (rank > 0) MPI_Recv(block, BYTES, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int peer = 1; rank == 0 && peer < size; peer++) MPI_Send(block, BYTES, MPI_CHAR, peer, 0, MPI_COMM_WORLD);
}

DISTINCT void by_broadcast(void) { MPI_Bcast(block, BYTES, MPI_CHAR, 0, MPI_COMM_WORLD); }

static void print_least_time(const char *label, void (*deliver)(void)) {
    double least = 1e9;
    for (int trial = 0; trial < TRIALS; trial++) {
        MPI_Barrier(MPI_COMM_WORLD);
        double began = MPI_Wtime();
        deliver();
        MPI_Barrier(MPI_COMM_WORLD);
        double took = MPI_Wtime() - began;
        if (took < least) least = took;
    }
    if (rank == 0) printf("%s %f\n", label, least);
    fflush(stdout);
}

int main(void) {
    start();
    print_least_time("loop seconds", by_loop);
    print_least_time("broadcast seconds", by_broadcast);
    while (planted_next()) {
        by_loop();
        WORK(1);
    }
    return finish();
}
