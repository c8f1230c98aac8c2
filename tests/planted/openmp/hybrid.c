// A thread of rank 1 has extra work. Its rank's other thread waits for it, a quarter of the job's
// threads for half of the time, and so do both threads of rank 0.
// property: wait-at-nxn
// severity: 0.25
// waiting:  r == 0
// culprits: r == 1
// cause:    refine
// also:     omp-imbalance
#include <omp.h>

#include "planted_mpi.h"

DISTINCT void refine(void) { WORK(1); }

DISTINCT void smooth(void) { WORK(1); }

int main(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    join_world();
    while (planted_next()) {
#pragma omp parallel
        {
            if (rank == 1 && omp_get_thread_num() == 1) refine();
            smooth();
        }
        int one = 1, sum;
        MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); // waits here
        planted_check(sum == size);
    }
    return finish();
}
