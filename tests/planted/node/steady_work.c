// Every thread of every rank has the same work, which ends by a count and so takes longer when its
// core is shared. How the job is started decides what it loses.
#include "planted_mpi.h"

DISTINCT void relax(void) {
    double value = 1;
    for (long turn = 0; turn < 40000000; turn++) value = value * 0.999 + 0.002;
    planted_check(value > 1.9);
}

int main(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    join_world();
    while (planted_next()) {
#pragma omp parallel
        relax();
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return finish();
}
