// The receiver first asks for the message that is sent last, while the other one lies ready.
// Fixed, it takes them as they come and works on the first meanwhile.
//
// property: wrong-order
// severity: 0.25
// waiting:  r % 2 == 1
// culprits: r % 2 == 0
// cause:    refine
#include "planted_mpi.h"

enum { EARLY, LATE };

DISTINCT void solve(void) { WORK(1); }
DISTINCT void refine(double units) { WORK(units); }

int main(void) {
    start();
    while (planted_next()) {
        int iteration = planted_iteration(), early = -1, late = -1;
        if (rank % 2 == 0) {
            solve();
            MPI_Send(&iteration, 1, MPI_INT, rank + 1, EARLY, MPI_COMM_WORLD);
            refine(1);
            MPI_Send(&iteration, 1, MPI_INT, rank + 1, LATE, MPI_COMM_WORLD);
            continue;
        }
        solve();
        if (planted_fixed()) {
            MPI_Recv(&early, 1, MPI_INT, rank - 1, EARLY, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            refine(1);
            MPI_Recv(&late, 1, MPI_INT, rank - 1, LATE, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else {
            MPI_Recv(&late, 1, MPI_INT, rank - 1, LATE, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // waits here
            MPI_Recv(&early, 1, MPI_INT, rank - 1, EARLY, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        planted_check(early == iteration && late == iteration);
    }
    return finish();
}
