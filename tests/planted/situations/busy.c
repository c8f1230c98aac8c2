// Keeps each rank where an interruption does most harm, as its argument says: in malloc, dlopen,
// vector code or MPI, or in bursts of all four with sleeps between.
// It checks all that it computes, and that no call is broken off and no foreign
// signal arrives. Each rank writes the address of one import slot, and its value, to slot.RANK.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <immintrin.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "planted_mpi.h"

DISTINCT void in_malloc(void) {
    char *blocks[64];
    for (int at = 0; at < 64; at++) memset(blocks[at] = malloc(16 + 4000 * at), at, 16);
    for (int at = 0; at < 64; at++) {
        planted_check(blocks[at][15] == at);
        free(blocks[at]);
    }
}

DISTINCT void in_dlopen(void) {
    void *library = dlopen("libresolv.so.2", RTLD_NOW);
    planted_check(library && dlsym(library, "inet_net_pton") && dlclose(library) == 0);
}

__attribute__((target("avx2"))) DISTINCT void in_vectors(void) {
    __m256i sum = _mm256_setzero_si256(), step = _mm256_set_epi64x(1, 2, 3, 4);
    for (int turn = 0; turn < 100000; turn++) {
        sum = _mm256_add_epi64(sum, step);
        __asm__ volatile("" : "+x"(sum));
    }
    planted_check(sum[0] == 400000 && sum[3] == 100000);
}

DISTINCT void in_mpi(void) {
    for (int turn = 0; turn < 20; turn++) {
        int out = rank + turn, in = -1, left = (rank + size - 1) % size;
        MPI_Request request;
        MPI_Irecv(&in, 1, MPI_INT, MPI_ANY_SOURCE, turn, MPI_COMM_WORLD, &request);
        MPI_Send(&out, 1, MPI_INT, (rank + 1) % size, turn, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        planted_check(in == left + turn);
    }
}

DISTINCT void in_bursts(void) {
    static int nothing, turn;
    in_malloc(), in_dlopen(), in_vectors();
    if (++turn % 10) return;
    in_mpi();
    // Unlike a sleep, this fails with EINTR when the thread is merely stopped.
    if (!nothing) nothing = epoll_create1(0);
    planted_check(epoll_wait(nothing, &(struct epoll_event){0}, 1, 6) == 0);
}

static void on_signal(int number) { planted_check(number == 0); }

static void publish_slot(void) {
    void **slot;
    __asm__("leaq MPI_Allreduce@GOTPCREL(%%rip), %0" : "=r"(slot));
    char name[32];
    snprintf(name, sizeof name, "slot.%d", rank);
    FILE *file = fopen(name, "w");
    planted_check(file && fprintf(file, "%lu %lu", (unsigned long)slot, (unsigned long)*slot) > 0 && !fclose(file));
}

int main(int count, char **words) {
    start();
    const char *where = count > 1 ? words[1] : "mpi";
    void (*work)(void) = !strcmp(where, "malloc")    ? in_malloc
                         : !strcmp(where, "dlopen")  ? in_dlopen
                         : !strcmp(where, "vectors") ? in_vectors
                         : !strcmp(where, "bursts")  ? in_bursts
                                                     : in_mpi;
    int watched[] = {SIGPROF, SIGIO, SIGTRAP, SIGALRM, SIGURG, SIGUSR1, SIGPIPE, SIGVTALRM};
    for (int at = 0; at < 8; at++) signal(watched[at], on_signal);
    publish_slot();
    while (planted_next()) {
        int value = planted_iteration(), sum = 0;
        for (int turn = 0; turn < 20; turn++) work();
        errno = EDOM;
        planted_check(poll(NULL, 0, 0) == 0 && errno == EDOM);
        MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        planted_check(sum == size * value);
    }
    return finish();
}
