// Every rank writes single numbers for a quarter of its time.
// property: small-io
// severity: 0.25
// waiting:  r < n
#include "output.h"

int main(void) {
    start();
    int file = open_output();
    while (planted_next()) {
        WORK(3);
        lseek(file, 0, SEEK_SET);
        FOR_UNITS(1) {
            for (int number = 0; number < 50; number++) planted_check(write(file, block, 8) == 8); // waits here
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return finish();
}
