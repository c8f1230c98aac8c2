// What all planted programs share: a main loop that can be stopped, work of a known length, and a
// check of the result. None of it calls MPI, so a program makes only the calls that it shows.
#ifndef PLANTED_H
#define PLANTED_H

#include <stdbool.h>
#include <time.h>

#ifdef __cplusplus
extern "C" {
#endif

void planted_begin(int rank, int size);

// Whether to run another iteration. All ranks run equally many, and so do a rank's threads.
// "ready" is printed once every rank has come here.
bool planted_next(void);

// The calling thread's iteration, from 0.
int planted_iteration(void);

// Whether to run the variant in which the planted problem is fixed.
bool planted_fixed(void);

// Notes a wrong result.
void planted_check(bool right);

// The exit status. The last rank prints "result ok", if it is, and what the ranks' timers saw.
int planted_end(void);

// The time, in units of work.
double planted_clock(void);

// The parts of WORK, for languages that cannot use the macro.
void planted_work_begin(double units);
bool planted_work_remains(void);
bool planted_work_sleeps(void);
const struct timespec *planted_work_deadline(void);

#ifdef __cplusplus
}
#endif

// Keeps a function from being inlined, or merged with its twin.
#define DISTINCT __attribute__((noipa)) static

// Work ends by the clock, so it takes equally long on any machine. These are macros so that the
// innermost frame of the program's own code is the function that uses them.
#define WORK(units) PLANTED_SPEND(units, planted_work_sleeps())
#define SLEEP(units) PLANTED_SPEND(units, true)
#define PLANTED_SPEND(units, asleep)                                                             \
    for (planted_work_begin(units); planted_work_remains();)                                     \
        if (asleep)                                                                              \
            planted_check(!clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, planted_work_deadline(), 0)); \
        else                                                                                     \
            for (int turn = 0; turn < 10000; turn++) __asm__ volatile("")

#endif
