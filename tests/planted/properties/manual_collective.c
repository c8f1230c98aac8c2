// Rank 0 sends one table to each rank in turn, and then all compute for as long as the round
// before took. The severity counts both the sends and the receives. Fixed, it is a broadcast.
//
// property: manual-collective
// severity: 0.5
// culprits: r == 0
// remains:  mpi-time large-messages late-broadcast
#include "planted_mpi.h"

enum { LENGTH = 2 << 20 };
static double table[LENGTH];

DISTINCT void solve(double units) { WORK(units); }

int main(void) {
    start();
    double took = 0;
    for (int at = 0; at < LENGTH; at++) table[at] = at;
    while (planted_next()) {
        double began = planted_clock();
        if (rank == 0) {
            table[0] = took;
            table[LENGTH - 1] = planted_iteration();
        }
        if (planted_fixed()) {
            MPI_Bcast(table, LENGTH, MPI_DOUBLE, 0, MPI_COMM_WORLD);
        } else if (rank == 0) {
            for (int peer = 1; peer < size; peer++) {
                MPI_Send(table, LENGTH, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD); // waits here
            }
        } else {
            MPI_Recv(table, LENGTH, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // waits here
        }
        took = planted_clock() - began;
        planted_check(table[LENGTH - 1] == planted_iteration());
        solve(table[0]);
    }
    return finish();
}
