// Two ranks pass a small block back and forth, with little work in between.
#include "planted_mpi.h"

enum { BYTES = 1024, BOUNCES = 200 };
static char block[BYTES];

int main(void) {
    start();
    while (planted_next()) {
        for (int bounce = 0; bounce < BOUNCES; bounce++) {
            if (bounce % 2 == rank) {
                MPI_Send(block, BYTES, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD);
            } else {
                MPI_Recv(block, BYTES, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            }
        }
        WORK(0.1);
    }
    return finish();
}
