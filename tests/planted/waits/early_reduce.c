// In each group of four, the second rank comes late to a reduction, and only the root waits for it.
// One root alone would lose too little of a large job's time to matter.
//
// property: early-reduce
// severity: 0.5 / min(n, 4)
// waiting:  r % 4 == 0
// culprits: r % 4 == 1
// cause:    refine
#include "planted_mpi.h"

DISTINCT void solve(void) { WORK(1); }
DISTINCT void refine(void) { WORK(1); }
DISTINCT void tidy(void) { WORK(1); }

int main(void) {
    start();
    MPI_Comm group;
    int members;
    MPI_Comm_split(MPI_COMM_WORLD, rank / 4, rank, &group);
    MPI_Comm_size(group, &members);
    while (planted_next()) {
        int value = planted_iteration(), sum = -1;
        solve();
        if (rank % 4 == 1) refine();
        MPI_Reduce(&value, &sum, 1, MPI_INT, MPI_SUM, 0, group); // waits here
        if (rank % 4 == 0) planted_check(sum == members * value);
        if (rank % 4 > 1) tidy();
        MPI_Barrier(group);
    }
    return finish();
}
