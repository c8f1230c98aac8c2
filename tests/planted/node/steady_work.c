// Every rank has the same work, which its threads share evenly. It ends by a count, and so takes
// longer when a core is shared. How the job is started decides what it loses.
#include <omp.h>

#include "planted_mpi.h"

DISTINCT void relax(void) {
    double value = 1;
    for (long turn = 0; turn < 100000; turn++) value = value * 0.999 + 0.002;
    planted_check(value > 1.9);
}

int main(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    join_world();
    while (planted_next()) {
        int pieces = 400 * omp_get_max_threads();
#pragma omp parallel for schedule(dynamic)
        for (int piece = 0; piece < pieces; piece++) relax();
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return finish();
}
