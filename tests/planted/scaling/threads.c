// Serial code before the first region, then a loop with a critical section. With -DHYBRID the
// ranks split the loop's work. It prints the run's seconds, and the shares of all threads' time that
// its own timers saw lost to each.
#include <omp.h>
#include <stdio.h>

#ifdef HYBRID
#include "planted_mpi.h"
#else
#include "planted.h"
static const int rank = 0, size = 1;
#endif

DISTINCT void read_mesh(void) { WORK(15); }
DISTINCT void relax(double units) { WORK(units); }
DISTINCT void tally(double units) { WORK(units); }

int main(void) {
#ifdef HYBRID
    start();
#else
    planted_begin(0, 1);
#endif
    double began = omp_get_wtime(), queued = 0;
    int threads = omp_get_max_threads();
    read_mesh();
    double serial = omp_get_wtime() - began;
#pragma omp parallel reduction(+ : queued)
    for (int iteration = 0; iteration < 40; iteration++) {
        relax(0.2 / threads / size);
        double before = omp_get_wtime();
#pragma omp critical
        {
            queued += omp_get_wtime() - before;
            tally(0.8 / threads / size);
        }
    }
    double seconds = omp_get_wtime() - began, all = threads * seconds;
    if (rank == 0) printf("seconds %f\nserial %f\nqueued %f\n", seconds, serial * (threads - 1) / all, queued / all);
#ifdef HYBRID
    MPI_Finalize();
#endif
}
