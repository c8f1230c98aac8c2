// Two ranks swap an array one number at a time, then compute for as long as that took, on any
// machine. Fixed, they swap it in one message.
//
// property: small-messages
// severity: 0.5
// waiting:  true
#include "planted_mpi.h"

enum { LENGTH = 20000 };
static double out[LENGTH], in[LENGTH];

DISTINCT void solve(double units) { WORK(units); }

int main(void) {
    start();
    int peer = rank ^ 1;
    MPI_Status status;
    for (int at = 0; at < LENGTH; at++) out[at] = rank;
    while (planted_next()) {
        int piece = planted_fixed() ? LENGTH : 1;
        double began = planted_clock();
        for (int at = 0; at < LENGTH; at += piece) {
            MPI_Sendrecv(&out[at], piece, MPI_DOUBLE, peer, 0, &in[at], piece, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &status); // waits here
        }
        double took = planted_clock() - began;
        planted_check(in[LENGTH - 1] == peer);
        MPI_Bcast(&took, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
        solve(planted_fixed() ? 1 : took);
    }
    return finish();
}
