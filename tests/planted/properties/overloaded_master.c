// The master takes half as long to prepare a task as a worker takes to do it, so it can keep only
// two workers busy. Fixed, the workers prepare their own, and the master idles. Needs 5 ranks.
//
// property: overloaded-master
// severity: (n - 3) / n
// waiting:  r > 0
// culprits: r == 0
// cause:    prepare_task
// remains:  late-sender
#include "planted_mpi.h"

DISTINCT void prepare_task(void) { WORK(0.4); }
DISTINCT void do_task(void) { WORK(0.8); }

static void serve(void) {
    int task;
    MPI_Status status;
    MPI_Recv(&task, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
    if (!planted_fixed()) prepare_task();
    task += status.MPI_SOURCE;
    MPI_Send(&task, 1, MPI_INT, status.MPI_SOURCE, 0, MPI_COMM_WORLD);
}

int main(void) {
    start();
    while (planted_next()) {
        if (rank == 0) {
            for (int worker = 1; worker < size; worker++) serve();
            continue;
        }
        int request = planted_iteration(), task = -1;
        MPI_Send(&request, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        MPI_Recv(&task, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // waits here
        planted_check(task == request + rank);
        if (planted_fixed()) prepare_task();
        do_task();
    }
    return finish();
}
