// For a sixth of its time, every rank touches pages that it has just given back to the kernel.
// property: paging
// severity: 1.0 / 6
// waiting:  r < n
#include <sys/mman.h>

#include "planted_mpi.h"

enum { BYTES = 1 << 19, PAGE = 4096 };

int main(void) {
    start();
    volatile char *array = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    while (planted_next()) {
        WORK(5);
        for (planted_work_begin(1); planted_work_remains();) {
            if (!planted_fixed()) madvise((void *)array, BYTES, MADV_DONTNEED);
            for (int at = 0; at < BYTES; at += PAGE) array[at] = 1; // waits here
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return finish();
}
