// Each message is sent several iterations before it is received, and takes a while to copy. Odd
// ranks send a later one in the middle of that copy, which looks like a late sender but is none.
//
// property: none
// also:     mpi-time large-messages
#include "planted_mpi.h"

enum { DEPTH = 8, LENGTH = 4 << 20 };
static int out[LENGTH + DEPTH], in[LENGTH], sent, received;

DISTINCT void solve_until(double time) { WORK(time - planted_clock()); }

// Gives the time that it took.
DISTINCT double receive(int source) {
    double began = planted_clock();
    MPI_Recv(in, LENGTH, MPI_INT, source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    planted_check(in[0] == received++ % DEPTH);
    return planted_clock() - began;
}

int main(void) {
    start();
    int left = (rank + size - 1) % size, right = (rank + 1) % size;
    MPI_Request sends[DEPTH];
    for (int slot = 0; slot < DEPTH; slot++) sends[slot] = MPI_REQUEST_NULL;
    for (int at = 0; at < LENGTH + DEPTH; at++) out[at] = at;
    // All keep to one timetable, so that none drifts far enough to wait in earnest.
    MPI_Barrier(MPI_COMM_WORLD);
    double origin = planted_clock(), copy = 0;
    MPI_Bcast(&origin, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    while (planted_next()) {
        int slot = sent % DEPTH;
        solve_until(origin + sent + rank % 2 * copy / 2);
        MPI_Wait(&sends[slot], MPI_STATUS_IGNORE);
        MPI_Isend(&out[slot], LENGTH, MPI_INT, right, 0, MPI_COMM_WORLD, &sends[slot]);
        if (++sent > DEPTH / 2) copy = receive(left);
    }
    while (received < sent) receive(left);
    MPI_Waitall(DEPTH, sends, MPI_STATUSES_IGNORE);
    return finish();
}
