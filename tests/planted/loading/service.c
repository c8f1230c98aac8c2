// Stands in for the library with MPI's service thread. The thread waits for the end of the input,
// and then checks that it is as it was.
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <xmmintrin.h>

static void *serve(void *events) {
    const uint64_t before[4] = {1, 2, 3, 4};
    uint64_t after[4];
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    unsigned control = _mm_getcsr();
    int interruptions = 0;
    __asm__ volatile("vmovdqu %0, %%ymm15" ::"m"(before));
    while (errno = EDOM, epoll_wait((intptr_t)events, &(struct epoll_event){0}, 1, -1) != 1) interruptions++;
    __asm__ volatile("vmovdqu %%ymm15, %0" : "=m"(after));
    int kept = errno == EDOM && after[0] == 1 && after[3] == 4 && _mm_getcsr() == control;
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    kept &= sigismember(&mask, SIGUSR2) && !sigismember(&mask, SIGUSR1);
    printf("state %s\ninterruptions %d\n", kept ? "kept" : "changed", interruptions);
    return NULL;
}

pthread_t start_service(int events) {
    pthread_t thread;
    pthread_create(&thread, NULL, serve, (void *)(intptr_t)events);
    return thread;
}
