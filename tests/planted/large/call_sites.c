// 100,000 call sites, each reached in every iteration, and a last rank that works twice as long.
#include "planted_mpi.h"

#define TEN(X) X X X X X X X X X X
#define DIGITS(M, n) M(n##0) M(n##1) M(n##2) M(n##3) M(n##4) M(n##5) M(n##6) M(n##7) M(n##8) M(n##9)
#define TENS(M, n) TENS_(M, n, 0) TENS_(M, n, 1) TENS_(M, n, 2) TENS_(M, n, 3) TENS_(M, n, 4) \
    TENS_(M, n, 5) TENS_(M, n, 6) TENS_(M, n, 7) TENS_(M, n, 8) TENS_(M, n, 9)
#define TENS_(M, n, digit) DIGITS(M, n##digit)
#define THOUSAND(M) TENS(M, 0) TENS(M, 1) TENS(M, 2) TENS(M, 3) TENS(M, 4) \
    TENS(M, 5) TENS(M, 6) TENS(M, 7) TENS(M, 8) TENS(M, 9)

#define DEFINE(n) void phase_##n(void) { TEN(TEN(MPI_Barrier(MPI_COMM_SELF);)) }
#define CALL(n) phase_##n();
THOUSAND(DEFINE)

DISTINCT void solve(void) { WORK(1); }
DISTINCT void refine(double units) { WORK(units); }

int main(void) {
    start();
    while (planted_next()) {
        THOUSAND(CALL)
        solve();
        refine(extra(rank == size - 1, size));
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return finish();
}
