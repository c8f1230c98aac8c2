// A file for each rank, and writing that lasts for a known time.
#ifndef OUTPUT_H
#define OUTPUT_H

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "planted_mpi.h"

static char block[1 << 18];

static inline int open_output(void) {
    char name[32];
    snprintf(name, sizeof name, "field.%d", rank);
    return open(name, O_WRONLY | O_CREAT, 0600);
}

// Repeats the next statement for so many units, or does it once in the fixed variant.
#define FOR_UNITS(units) \
    for (int once = (planted_work_begin(planted_fixed() ? 0 : units), 1); planted_work_remains() || once; once = 0)

#endif
