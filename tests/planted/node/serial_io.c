// Rank 0 writes for half of the time, and the others wait for it.
// property: serial-io
// severity: 0.5
// waiting:  r == 0
#include "output.h"

int main(void) {
    start();
    int file = open_output();
    while (planted_next()) {
        WORK(2);
        if (rank == 0) FOR_UNITS(2) planted_check(pwrite(file, block, sizeof block, 0) > 0); // waits here
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return finish();
}
