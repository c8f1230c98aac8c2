// Odd ranks work twice as long before they receive a message that is too large to be buffered.
//
// property: late-receiver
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
        solve();
        refine(extra(rank % 2 == 1, 2));
        if (rank % 2 == 0) {
            field[LENGTH - 1] = planted_iteration();
            MPI_Send(field, LENGTH, MPI_INT, rank + 1, 0, MPI_COMM_WORLD); // waits here
        } else {
            MPI_Recv(field, LENGTH, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            planted_check(field[LENGTH - 1] == planted_iteration());
        }
    }
    return finish();
}
