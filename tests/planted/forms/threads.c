// Under MPI_THREAD_MULTIPLE, two threads of each odd rank wait at once, each for its own sender.
//
// property: late-sender
// severity: 0.25
// waiting:  r % 2 == 1
// culprits: r % 2 == 0
// cause:    refine
#include <pthread.h>

#include "planted_mpi.h"

DISTINCT void solve(void) { WORK(1); }
DISTINCT void refine(double units) { WORK(units); }

static void *iterate(void *own_tag) {
    int tag = *(int *)own_tag;
    while (planted_next()) {
        int value = -1, expected = 2 * planted_iteration() + tag;
        solve();
        refine(extra(rank % 2 == 0, 2));
        if (rank % 2 == 0) {
            MPI_Send(&expected, 1, MPI_INT, rank + 1, tag, MPI_COMM_WORLD);
        } else {
            MPI_Request request;
            MPI_Irecv(&value, 1, MPI_INT, rank - 1, tag, MPI_COMM_WORLD, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE); // waits here
            planted_check(value == expected);
        }
    }
    return NULL;
}

int main(void) {
    int provided, tags[] = {0, 1};
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    join_world();
    planted_check(provided == MPI_THREAD_MULTIPLE);
    pthread_t second;
    pthread_create(&second, NULL, iterate, &tags[1]);
    iterate(&tags[0]);
    pthread_join(second, NULL);
    return finish();
}
