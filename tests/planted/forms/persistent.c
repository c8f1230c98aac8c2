// A late sender, with persistent requests. Each serves two rounds or, with -DMADE_ONCE, the whole
// run, so that a tool that attaches has not seen them made.
//
// property: late-sender
// severity: 0.25
// waiting:  r % 2 == 1
// culprits: r % 2 == 0
// cause:    refine
#include "planted_mpi.h"

static int value;
static MPI_Request request = MPI_REQUEST_NULL;

DISTINCT void solve(void) { WORK(1); }
DISTINCT void refine(double units) { WORK(units); }

static void make_request(void) {
    if (rank % 2 == 0) {
        MPI_Send_init(&value, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD, &request);
    } else {
        MPI_Recv_init(&value, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, &request);
    }
}

int main(void) {
    start();
    while (planted_next()) {
        if (request == MPI_REQUEST_NULL) make_request();
        value = rank % 2 == 0 ? planted_iteration() : -1;
        solve();
        refine(extra(rank % 2 == 0, 2));
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE); // waits here
        planted_check(value == planted_iteration());
#ifndef MADE_ONCE
        if (planted_iteration() % 2 == 1) MPI_Request_free(&request);
#endif
    }
    if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
    return finish();
}
