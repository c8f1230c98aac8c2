// A late sender, awaited in the way that a flag chooses: -DTEST_LOOP, -DPROBE_LOOP, -DPROBE or
// -DMATCHED_PROBE. The loops make millions of calls, and a receive after a probe never waits.
//
// property: late-sender
// severity: 0.25
// waiting:  r % 2 == 1
// culprits: r % 2 == 0
// cause:    refine
#include "planted_mpi.h"

DISTINCT void solve(void) { WORK(1); }
DISTINCT void refine(void) { WORK(1); }

static int receive(int source) {
    int value = -1;
#if defined(TEST_LOOP)
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, source, 0, MPI_COMM_WORLD, &request);
    for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE); // waits here
#elif defined(PROBE_LOOP)
    MPI_Status status;
    for (int found = 0; !found;) MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, &status); // waits here
    MPI_Recv(&value, 1, MPI_INT, source, status.MPI_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#elif defined(PROBE)
    MPI_Probe(source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // waits here
    MPI_Recv(&value, 1, MPI_INT, source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#elif defined(MATCHED_PROBE)
    MPI_Message message;
    MPI_Mprobe(source, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE); // waits here
    MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
#else
#error "choose a way to wait with one of the flags above"
#endif
    return value;
}

int main(void) {
    start();
    while (planted_next()) {
        int iteration = planted_iteration();
        solve();
        if (rank % 2 == 1) {
            planted_check(receive(rank - 1) == iteration);
        } else {
            refine();
            MPI_Send(&iteration, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
        }
    }
    return finish();
}
