// For each byte of input, prints the nanoseconds that its second thread has lost so far: to
// interrupts while it reads the clock, or with an argument, as CPU time for each short sleep.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static atomic_long lost, sleeps;

static long now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void *watch_clock(void *unused) {
    for (long before = now(CLOCK_MONOTONIC), after;; before = after) {
        after = now(CLOCK_MONOTONIC);
        // Longer gaps are other processes' turns.
        if (after - before > 300 && after - before < 100000) lost += after - before;
    }
    return unused;
}

static void *doze(void *unused) {
    for (;; sleeps++) {
        usleep(100);
        lost = now(CLOCK_THREAD_CPUTIME_ID);
    }
    return unused;
}

int main(int count, char **arguments) {
    pthread_t thread;
    pthread_create(&thread, NULL, count > 1 ? doze : watch_clock, arguments);
    setlinebuf(stdout);
    while (getchar() != EOF) printf("lost %ld %ld\n", (long)lost, (long)sleeps);
}
