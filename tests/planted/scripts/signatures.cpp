// Calls library functions with every kind of signature, and leaves them in every way.
// A quarter of the time is spent asleep in `rest`, and another quarter in tiny calls to cbrt.
#include <cmath>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "planted_mpi.h"

static const int ROOTS_AT_ONCE = 1000;
static volatile double eight = 8;
static std::jmp_buf way_out;

static int throwing(const void *, const void *) { throw 7; }
static int jumping(const void *, const void *) { std::longjmp(way_out, 1); }

DISTINCT void pass_arguments(void) {
    char text[80];
    double x = eight;
    std::snprintf(text, sizeof text, "%d%d%d%d%d%d%d%d %g %g %g %g %g %g %g %g %g %Lg", 1, 2, 3, 4, 5, 6, 7, 8, x,
                  x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7, x + 8, x + 9.0L);
    planted_check(!std::strcmp(text, "12345678 8 9 10 11 12 13 14 15 16 17"));
    planted_check(powl(x, x) == 16777216);
    std::ldiv_t division = std::ldiv(x + 9, x);
    planted_check(division.quot == 2 && division.rem == 1);
}

DISTINCT void leave_early(void) {
    int pair[] = {2, 1};
    try {
        std::qsort(pair, 2, sizeof *pair, throwing);
        planted_check(false);
    } catch (int thrown) {
        planted_check(thrown == 7);
    }
    if (!setjmp(way_out)) {
        std::qsort(pair, 2, sizeof *pair, jumping);
        planted_check(false);
    }
}

// Patching the slot of a function whose address is taken, or of a variable, would break these.
DISTINCT bool is_atof(double (*function)(const char *)) { return function == atof && fileno(stdout) == 1; }

DISTINCT void take_roots(void) {
    for (planted_work_begin(1); planted_work_remains();)
        for (int call = 0; call < ROOTS_AT_ONCE; call++) planted_check(std::cbrt(eight) == 2);
}

DISTINCT void rest(void) { SLEEP(1); }
DISTINCT void solve(void) { WORK(2); }

int main(void) {
    start();
    double (*volatile parser)(const char *) = atof;
    while (planted_next()) {
        pass_arguments();
        leave_early();
        planted_check(is_atof(parser));
        take_roots();
        rest();
        solve();
    }
    return finish();
}
