// The start and end of a planted program in C or C++.
#ifndef PLANTED_MPI_H
#define PLANTED_MPI_H

#include <mpi.h>

#include "planted.h"

static int rank, size;

// For a program that has initialised MPI in its own way.
static inline void join_world(void) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    planted_begin(rank, size);
}

static inline void start(void) {
    MPI_Init(NULL, NULL);
    join_world();
}

// This rank's part of a unit of extra work: all of it for a culprit, or a fair share once fixed.
static inline double extra(bool is_culprit, int ranks_that_share) {
    return planted_fixed() ? 1.0 / ranks_that_share : is_culprit;
}

static inline int finish(void) {
    MPI_Finalize();
    return planted_end();
}

#endif
