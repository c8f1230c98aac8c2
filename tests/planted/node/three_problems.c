// Two ranks of two threads. Of ten units, rank 0 waits six for rank 1, one thread of each rank waits
// three for the other, and all threads wait one for a slow device, which a timer stands for.
#include <omp.h>
#include <stdint.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "planted_mpi.h"

DISTINCT void refine(void) { SLEEP(6); }

DISTINCT void smooth(void) { SLEEP(3); }

DISTINCT void load(void) {
    int device = timerfd_create(CLOCK_MONOTONIC, 0);
    planted_work_begin(1);
    timerfd_settime(device, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value = *planted_work_deadline()}, NULL);
    uint64_t data;
    planted_check(read(device, &data, sizeof data) == sizeof data);
    close(device);
}

int main(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    join_world();
    while (planted_next()) {
#pragma omp parallel
        {
            load();
            if (omp_get_thread_num() == 1) smooth();
        }
        if (rank == 1) {
#pragma omp parallel
            refine();
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return finish();
}
