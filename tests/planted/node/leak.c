// The last rank leaks 256 KiB in every iteration of 40 ms: 6.25 MiB a second.
#include <stdlib.h>
#include <string.h>

#include "planted_mpi.h"

enum { BYTES = 1 << 18 };

DISTINCT void fill(char *array) { memset(array, 1, BYTES); }

int main(void) {
    start();
    while (planted_next()) {
        char *array = malloc(BYTES);
        fill(array);
        WORK(4);
        if (planted_fixed() || rank < size - 1) free(array);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return finish();
}
