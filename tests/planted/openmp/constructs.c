// For each line `CONSTRUCT COUNT` of its input, prints how many nanoseconds each thread takes for
// one such construct, and the file in which a call to the runtime first arrives.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>

#define NOTHING __asm__ volatile("" ::: "memory")
#define REPEAT for (int turn = 0; turn < count; turn++)

static void in_region(const char *construct, int count) {
    if (!strcmp(construct, "barrier")) {
        REPEAT {
#pragma omp barrier
        }
    } else if (!strcmp(construct, "single")) {
        REPEAT {
#pragma omp single nowait
            NOTHING;
        }
    } else if (!strcmp(construct, "chunk")) {
#pragma omp for schedule(monotonic : dynamic)
        for (int turn = 0; turn < count * omp_get_num_threads(); turn++) NOTHING;
    } else if (!strcmp(construct, "critical")) {
        REPEAT {
#pragma omp critical
            NOTHING;
        }
    } else if (!strcmp(construct, "lock")) {
        omp_lock_t own;
        omp_init_lock(&own);
        REPEAT {
            omp_set_lock(&own);
            omp_unset_lock(&own);
        }
        omp_destroy_lock(&own);
    } else if (!strcmp(construct, "task")) {
        REPEAT {
#pragma omp task
            NOTHING;
        }
    }
}

int main(void) {
    char construct[32];
    puts("ready");
    fflush(stdout);
    for (int count; scanf("%31s %d", construct, &count) == 2; fflush(stdout)) {
        double start = omp_get_wtime();
        if (!strcmp(construct, "region")) {
            REPEAT {
#pragma omp parallel
                NOTHING;
            }
        } else {
#pragma omp parallel
            in_region(construct, count);
        }
        double nanos = (omp_get_wtime() - start) * 1e9 / count;
        Dl_info arrival;
        dladdr(omp_set_lock, &arrival);
        printf("%f %s\n", nanos, arrival.dli_fname);
    }
}
