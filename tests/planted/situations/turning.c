// Balanced, except that rank 0 has extra work for as long as the file `uneven` exists.

#include <unistd.h>

#include "planted_mpi.h"

DISTINCT void refine(void) {
    WORK(2);
}

int main(void) {
    start();
    while (planted_next()) {
        WORK(2);
        if (rank == 0 && access("uneven", F_OK) == 0) refine();
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return finish();
}
