// Keeps busy in all that makes loading a library dangerous: malloc, dlopen, vector code and MPI.
// It checks every result, and that no signal or EINTR reaches it.
// Argument: milliseconds to sleep between bursts.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

#include "planted_mpi.h"

typedef double Lanes __attribute__((vector_size(64)));

DISTINCT void allocate(void) {
    unsigned char *blocks[64];
    for (int i = 0; i < 64; i++) blocks[i] = memset(malloc(16 << i % 15), i, 16);
    for (int i = 0; i < 64; i++) {
        planted_check(blocks[i][15] == i);
        free(blocks[i]);
    }
}

DISTINCT void load_and_unload(void) {
    void *library = dlopen("libBrokenLocale.so.1", RTLD_NOW);
    planted_check(library && dlsym(library, "__ctype_get_mb_cur_max") && !dlclose(library));
}

__attribute__((target_clones("avx512f", "avx2", "default"))) static void add_vectors(int turns) {
    Lanes step = {1, 2, 3, 4, 5, 6, 7, 8}, sum = {0};
    for (int turn = 0; turn < turns; turn++) sum += step;
    for (int lane = 0; lane < 8; lane++) planted_check(sum[lane] == (lane + 1.0) * turns);
}

DISTINCT void communicate(int value) {
    int sum, received;
    MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 0, &received, 1, MPI_INT, MPI_ANY_SOURCE, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    planted_check(sum == value * size && received == (rank + size - 1) % size);
}

static void unexpected(int signal) { planted_check(!signal); }

int main(int count, char **arguments) {
    int pause = count > 1 ? atoi(arguments[1]) : 0, nothing = epoll_create1(0);
    start();
    // Where the probe hooks in, so that a test can see whether it is on.
    void *slot;
    __asm__("lea MPI_Allreduce@GOTPCREL(%%rip), %0" : "=r"(slot));
    char name[32];
    sprintf(name, "slot.%d", rank);
    FILE *file = fopen(name, "w");
    planted_check(file && fwrite(&slot, sizeof slot, 1, file) == 1 && !fclose(file));

    int signals[] = {SIGCHLD, SIGPROF, SIGIO, SIGURG, SIGTRAP, SIGPIPE, SIGWINCH};
    for (int i = 0; i < 7; i++) sigaction(signals[i], &(struct sigaction){.sa_handler = unexpected}, NULL);
    while (planted_next()) {
        allocate();
        load_and_unload();
        add_vectors(50000 + planted_iteration() % 7);
        communicate(planted_iteration() % 1000);
        // Unlike a sleep, this fails with EINTR when the thread is merely stopped.
        if (pause) planted_check(epoll_wait(nothing, &(struct epoll_event){0}, 1, pause) == 0);
    }
    return finish();
}
