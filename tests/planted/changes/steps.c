// A balanced loop of three functions, in which `relax` can be made slower.
//
//   -DSLOWER=0.1   adds a tenth of an iteration to `relax`, and moves every line
//   -DONLY_LAST    does that on the last rank alone
//   -DARITHMETIC   makes the work a fixed number of operations, which takes as long as the machine likes
#include "planted_mpi.h"

#ifdef SLOWER
#line 100
#else
#define SLOWER 0
#endif

#ifdef ARITHMETIC
static volatile double result;
#undef WORK
#define WORK(units)                                                   \
    double value = result;                                            \
    for (long turn = 0; turn < (long)((units) * 4e6); turn++) value = value * 0.5 + 1; \
    result = value
#endif

#ifdef ONLY_LAST
#define IS_SLOWER (rank == size - 1)
#else
#define IS_SLOWER 1
#endif

DISTINCT void assemble(void) { WORK(0.45); }
DISTINCT void relax(void) { WORK(0.35 + IS_SLOWER * SLOWER); }
DISTINCT void measure(void) { WORK(0.2); }

int main(void) {
    start();
    while (planted_next()) {
        int sum = 1;
        assemble();
        relax();
        measure();
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        planted_check(sum == size);
    }
    return finish();
}
