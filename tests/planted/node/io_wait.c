// Every rank writes large blocks for a quarter of its time.
// property: io-wait
// severity: 0.25
// waiting:  r < n
#include "output.h"

int main(void) {
    start();
    int file = open_output();
    while (planted_next()) {
        WORK(3);
        FOR_UNITS(1) planted_check(pwrite(file, block, sizeof block, 0) > 0); // waits here
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return finish();
}
