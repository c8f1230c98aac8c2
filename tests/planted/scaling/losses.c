// A fixed amount of work that is split among the ranks, with one planted reason not to scale.
// The first argument names it. Rank 0 prints what the program's own timers saw: the run's seconds,
// and the share of all ranks' time that the reason cost.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "planted_mpi.h"

enum { ITERATIONS = 12, BLOCK = 16 << 20 };
static char outgoing[BLOCK], incoming[BLOCK];
static double lost;

#define LOSE(statement)               \
    do {                              \
        double before = MPI_Wtime();  \
        statement;                    \
        lost += MPI_Wtime() - before; \
    } while (0)
// Keeps a function's last call from becoming a jump, which would take the function off the stack.
#define STAY() __asm__ volatile("")

DISTINCT void busy_for(double units) { WORK(units); }

DISTINCT void relax(void) {
    busy_for(4.0 / size);
    STAY();
}

DISTINCT void refine(double units) {
    busy_for(units);
    STAY();
}

DISTINCT void rebuild_table(double units) {
    busy_for(units);
    STAY();
}

DISTINCT void append_to_log(void) {
    busy_for(2.0 / size);
    STAY();
}

DISTINCT void exchange(void) {
    for (int round = 0; round < 4 && size > 1; round++)
        MPI_Sendrecv(outgoing, BLOCK, MPI_CHAR, (rank + 1) % size, 0, incoming, BLOCK, MPI_CHAR,
                     (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void take_turns(void) {
    if (rank > 0) LOSE(MPI_Recv(NULL, 0, MPI_CHAR, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    append_to_log();
    if (rank < size - 1) MPI_Send(NULL, 0, MPI_CHAR, rank + 1, 0, MPI_COMM_WORLD);
}

int main(int count, char **arguments) {
    const char *reason = count > 1 ? arguments[1] : "";
    if (!strcmp(reason, "communication")) memset(outgoing, 1, BLOCK), memset(incoming, 1, BLOCK);
    start();
    double began = MPI_Wtime(), needed_once = 0;
    bool is_replicated = !strcmp(reason, "replicated"), is_setup = !strcmp(reason, "setup");
    if (is_setup) LOSE(rebuild_table(10));
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        relax();
        if (!strcmp(reason, "imbalance")) refine(2 * extra(rank == 0, size));
        if (!strcmp(reason, "moving")) {
            refine((rank == iteration % size ? 8.0 : 4.0) / (size + 1));
            LOSE(MPI_Sendrecv(NULL, 0, MPI_CHAR, (rank + 1) % size, 0, NULL, 0, MPI_CHAR,
                              (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
        }
        if (!strcmp(reason, "turns")) take_turns();
        if (!strcmp(reason, "communication")) LOSE(exchange());
        if (is_replicated) LOSE(rebuild_table(1.5));
        if (is_replicated || is_setup) MPI_Barrier(MPI_COMM_WORLD);
        else LOSE(MPI_Barrier(MPI_COMM_WORLD));
    }
    // The others wait for this one in MPI_Finalize.
    if (!strcmp(reason, "epilogue")) {
        double loop = MPI_Wtime() - began;
        refine(rank == 0 ? 10 : 0);
        double epilogue = MPI_Wtime() - began - loop;
        if (rank == 0) printf("seconds %f\nlost %f\n", loop + epilogue, epilogue * (size - 1) / size / (loop + epilogue));
        return MPI_Finalize();
    }
    if (is_replicated || is_setup) needed_once = lost / size;
    double own = lost - needed_once, all, seconds = MPI_Wtime() - began;
    MPI_Reduce(&own, &all, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("seconds %f\nlost %f\n", seconds, all / size / seconds);
    MPI_Finalize();
}
