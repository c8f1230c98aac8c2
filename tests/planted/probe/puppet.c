// One rank that does what each line of its input says, and answers "done". It loads the probe as
// an injection would. Built as a library, it is also a plugin.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int value;
static _Atomic int busy;
static pthread_t helper;
static MPI_Request persistent[2];

static void *receive(void *unused) {
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return unused;
}

static void *keep_busy(void *unused) {
    for (int out = 0, in; busy; out++) {
        MPI_Sendrecv(&out, 1, MPI_INT, 0, 0, &in, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (in != out)
            abort();
        if (out % 1000 == 0)
            dlclose(dlopen("libresolv.so.2", RTLD_LAZY));
    }
    return unused;
}

static void obey(const char *order, const char *argument) {
#define IF(name) if (strcmp(order, name) == 0)
    IF("load") if (!dlopen(argument, RTLD_NOW)) abort();
    IF("init") MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &value);
    IF("barriers") for (int left = atoi(argument); left > 0; left--) MPI_Barrier(MPI_COMM_WORLD);
    // With -fno-plt and PIE, a function's address is read from its import slot.
    IF("slot") puts((void *)MPI_Barrier == dlsym(RTLD_NEXT, "MPI_Barrier") ? "slot original" : "slot patched");
    IF("plugin") ((int (*)(MPI_Comm))dlsym(dlopen(argument, RTLD_LAZY), "plugin_barrier"))(MPI_COMM_WORLD);
    IF("block") pthread_create(&helper, NULL, receive, NULL);
    IF("unblock") MPI_Send(&(int){0}, 1, MPI_INT, 0, 7, MPI_COMM_WORLD), pthread_join(helper, NULL);
    IF("busy") busy = 1, pthread_create(&helper, NULL, keep_busy, NULL);
    IF("rest") busy = 0, pthread_join(helper, NULL);
    IF("prepare") {
        static int sent[3];
        static double received[2];
        MPI_Send_init(sent, 3, MPI_INT, 0, 5, MPI_COMM_WORLD, &persistent[0]);
        MPI_Recv_init(received, 3, MPI_INT, MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, &persistent[1]);
    }
    IF("start") MPI_Startall(2, persistent), MPI_Waitall(2, persistent, MPI_STATUSES_IGNORE);
}

int plugin_barrier(MPI_Comm comm) { return MPI_Barrier(comm) == MPI_SUCCESS; }

int main(void) {
    char order[32], argument[4096];
    int initialised;
    setlinebuf(stdout);
    while (scanf("%31s %4095[^\n]", order, argument) == 2) {
        obey(order, argument);
        puts("done");
    }
    MPI_Initialized(&initialised);
    return initialised ? MPI_Finalize() : 0;
}
