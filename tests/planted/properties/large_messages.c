// Two ranks swap a whole array, then compute for as long as that took, on any machine.
// Fixed, they swap only its edge.
//
// property: large-messages
// severity: 0.5
// waiting:  true
#include "planted_mpi.h"

enum { LENGTH = 4 << 20, EDGE = 2048 };
static double out[LENGTH], in[LENGTH];

DISTINCT void solve(double units) { WORK(units); }

int main(void) {
    start();
    int peer = rank ^ 1, count = planted_fixed() ? EDGE : LENGTH;
    MPI_Status status;
    for (int at = 0; at < LENGTH; at++) out[at] = rank;
    while (planted_next()) {
        double began = planted_clock();
        MPI_Sendrecv(out, count, MPI_DOUBLE, peer, 0, in, count, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &status); // waits here
        double took = planted_clock() - began;
        planted_check(in[count - 1] == peer);
        MPI_Bcast(&took, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
        solve(planted_fixed() ? 1 : took);
    }
    return finish();
}
