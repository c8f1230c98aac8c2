// A library that says that it was loaded, and spoils whatever a function may.
// With WAITS its constructor goes on until the input ends; with BROKEN it cannot be loaded.
#include <errno.h>
#include <stdio.h>
#include <xmmintrin.h>

#ifdef BROKEN
extern int missing;
int *broken = &missing;
#endif

__attribute__((constructor)) static void arrive(void) {
    puts("loaded");
    fflush(stdout);
#ifdef WAITS
    getchar();
#endif
    __asm__ volatile("vzeroall");
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
    errno = ERANGE;
}
