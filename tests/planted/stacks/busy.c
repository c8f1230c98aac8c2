// Computes for ever in the way that its argument names.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DISTINCT __attribute__((noinline))

static volatile int turns = 1;

DISTINCT void spin(void) {
    puts("ready");
    fflush(stdout);
    while (turns) continue;
}

DISTINCT void large_frame(void) {
    char array[1 << 20];
    __asm__ volatile("" : : "r"(array) : "memory");
    spin();
    turns++;
}

DISTINCT void jumper(void) {
    turns++;
    spin();
}

DISTINCT void handler(int number) {
    spin();
    turns += number;
}

DISTINCT void region(void) {
#pragma omp parallel num_threads(2)
#pragma omp master
    {
        spin();
        turns++;
    }
    turns++;
}

DISTINCT void copy(void) {
    static char buffer[1 << 24];
    int zeros = open("/dev/zero", O_RDONLY);
    puts("ready");
    fflush(stdout);
    while (read(zeros, buffer, sizeof buffer) > 0)
        for (int turn = 0; turn < 30000; turn++) turns = 1;
}

DISTINCT void *doze(void *name) {
    if (name) pthread_setname_np(pthread_self(), name);
    while (turns) usleep(20000);
    return NULL;
}

int main(int count, char **arguments) {
    const char *way = arguments[count - 1];
    if (!strcmp(way, "large")) large_frame();
    if (!strcmp(way, "copy")) copy();
    if (!strcmp(way, "jump")) jumper();
    if (!strcmp(way, "region")) region();
    if (!strcmp(way, "signal")) {
        signal(SIGUSR1, handler);
        raise(SIGUSR1);
    }
    // Otherwise a number of threads to start when a byte arrives, and one that is named like the probe's.
    pthread_t thread;
    puts("ready");
    fflush(stdout);
    getchar();
    pthread_create(&thread, NULL, doze, "rankscope-probe");
    for (int made = 0; made < atoi(way); made++) pthread_create(&thread, NULL, doze, NULL);
    puts("started");
    fflush(stdout);
    doze(NULL);
    return turns;
}
