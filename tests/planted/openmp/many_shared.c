// The region shares 300 variables, which clang passes as that many arguments.
// property: omp-imbalance
// severity: 0.25
// cause:    refine
#include <omp.h>

#include "planted.h"

#define TEN(each, name) \
    each(name##0) each(name##1) each(name##2) each(name##3) each(name##4) \
    each(name##5) each(name##6) each(name##7) each(name##8) each(name##9)
#define HUNDRED(each, name) \
    TEN(each, name##0) TEN(each, name##1) TEN(each, name##2) TEN(each, name##3) TEN(each, name##4) \
    TEN(each, name##5) TEN(each, name##6) TEN(each, name##7) TEN(each, name##8) TEN(each, name##9)
#define ALL(each) HUNDRED(each, a) HUNDRED(each, b) HUNDRED(each, c)
#define DEFINE(name) int name = next++;
#define CHECK(name) planted_check(name == expected++);

DISTINCT void refine(double units) { WORK(units); }

int main(void) {
    planted_begin(0, 1);
    while (planted_next()) {
        int next = planted_iteration(), first = next;
        ALL(DEFINE)
#pragma omp parallel // waits here
        {
            int expected = first;
            ALL(CHECK)
            refine(1 + omp_get_thread_num());
        }
    }
    return planted_end();
}
