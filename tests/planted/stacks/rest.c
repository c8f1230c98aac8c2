// Waits for the end of its input, under an inlined function and an array that is full of stale
// frames. -DLIBRARY and -DPROGRAM build one half each.
#include <stdio.h>
#include <unistd.h>

#ifndef PROGRAM
static inline __attribute__((always_inline)) long listen(char *byte) {
    return read(0, byte, 1);  // line of listen
}

__attribute__((noinline)) long rest(int size, int waits) {
    char unwritten[size];
    __asm__ volatile("" : : "r"(unwritten) : "memory");
    if (!waits) return getpid() < 0;
    puts("ready");
    fflush(stdout);
    return listen(unwritten) + unwritten[0];  // line of rest
}
#endif

#ifndef LIBRARY
long rest(int size, int waits);

__attribute__((noinline)) static long decoy(int depth) {
    volatile char padding[200] = {0};
    return (depth ? decoy(depth - 1) : rest(16, 0)) + padding[0];
}

int main(int count, char **arguments) {
    decoy(count + 20);
    rest(count * 300000, 1);  // line of main
    return !arguments;
}
#endif
