// The receive is posted in good time, but the large message moves only once the receiver enters
// MPI again. Fixed, the receiver does so when the message is due.
//
// property: wait-for-progress
// severity: 0.25
// waiting:  r % 2 == 0
// culprits: r % 2 == 1
// cause:    refine
#include "planted_mpi.h"

enum { LENGTH = 32 * 1024 };
static int field[LENGTH];

DISTINCT void solve(void) { WORK(1); }
DISTINCT void refine(double units) { WORK(units); }

int main(void) {
    start();
    while (planted_next()) {
        if (rank % 2 == 0) {
            solve();
            field[LENGTH - 1] = planted_iteration();
            MPI_Send(field, LENGTH, MPI_INT, rank + 1, 0, MPI_COMM_WORLD); // waits here
            if (planted_fixed()) refine(1);
        } else {
            MPI_Request request;
            MPI_Irecv(field, LENGTH, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, &request);
            solve();
            if (planted_fixed()) MPI_Wait(&request, MPI_STATUS_IGNORE);
            refine(1);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            planted_check(field[LENGTH - 1] == planted_iteration());
        }
    }
    return finish();
}
