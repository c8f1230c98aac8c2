// Walks a table in random order. The argument is its size in hundredths of the first-level cache,
// so at 160 it fits only when two ranks split it. The steps are in proportion to the size.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "planted_mpi.h"

struct line {
    _Alignas(64) struct line *next;
};

DISTINCT struct line *walk(struct line *at, long steps) {
    while (steps--) at = at->next;
    return at;
}

int main(int count, char **arguments) {
    start();
    long hundredths = count > 1 ? atol(arguments[1]) : 160;
    long lines = sysconf(_SC_LEVEL1_DCACHE_SIZE) * hundredths / 100 / size / sizeof(struct line);
    struct line *table = aligned_alloc(sizeof *table, lines * sizeof *table), *at = table;
    // Each line goes in after a random earlier one, which keeps them all in one cycle.
    table->next = table;
    for (long line = 1; line < lines; line++) {
        struct line *earlier = &table[random() % line];
        table[line].next = earlier->next;
        earlier->next = &table[line];
    }
    double began = MPI_Wtime();
    for (int iteration = 0; iteration < 20; iteration++) {
        at = walk(at, 80000 * hundredths / size);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (rank == 0) printf("seconds %f\n", MPI_Wtime() - began);
    MPI_Finalize();
    return at == NULL;
}
