// Rank 0 comes late to a prefix sum, which every higher rank needs.
//
// property: early-scan
// severity: 0.5 * (n - 1) / n
// waiting:  r > 0
// culprits: r == 0
// cause:    refine
#include "planted_mpi.h"

DISTINCT void solve(void) { WORK(1); }
DISTINCT void refine(double units) { WORK(units); }

int main(void) {
    start();
    while (planted_next()) {
        int value = planted_iteration(), sum = -1;
        solve();
        refine(extra(rank == 0, size));
        MPI_Scan(&value, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); // waits here
        planted_check(sum == (rank + 1) * value);
    }
    return finish();
}
