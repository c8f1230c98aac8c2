// Every rank writes large blocks through MPI for a quarter of its time.
// property: io-wait
// severity: 0.25
// waiting:  r < n
#include "output.h"

int main(void) {
    start();
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "field.all", MPI_MODE_WRONLY | MPI_MODE_CREATE, MPI_INFO_NULL, &file);
    MPI_Offset own = rank * sizeof block;
    while (planted_next()) {
        WORK(3);
        FOR_UNITS(1) MPI_File_write_at(file, own, block, sizeof block, MPI_BYTE, MPI_STATUS_IGNORE); // waits here
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_File_close(&file);
    return finish();
}
