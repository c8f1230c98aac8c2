// A job's own record of its speed, in the file that PACE_FILE names. `benches/overhead/pace.rs` reads it.
#ifndef PACE_H
#define PACE_H

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

enum { LENGTHS = 1 << 17, LENGTH_NS = 8, MILLISECONDS = 1 << 21, STALL_NS = 3000 };

struct pace {
    // How many steps took each length of time.
    uint32_t lengths[LENGTHS];
    // A ring over the real-time clock: the steps that ended then, and the time of those that stalled.
    struct {
        uint32_t steps, stalled_ns;
    } each[MILLISECONDS];
};

static inline void note_step(void) {
    static struct pace *pace;
    static int64_t before;
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    int64_t now = time.tv_sec * 1000000000ll + time.tv_nsec, length = now - before;
    before = now;
    if (!pace) {
        int file = open(getenv("PACE_FILE"), O_RDWR);
        pace = mmap(NULL, sizeof *pace, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0);
        if (pace == MAP_FAILED) abort();
        return;
    }
    pace->lengths[length / LENGTH_NS < LENGTHS ? length / LENGTH_NS : LENGTHS - 1]++;
    int64_t millisecond = now / 1000000 % MILLISECONDS;
    pace->each[millisecond].steps++;
    if (length >= STALL_NS) pace->each[millisecond].stalled_ns += length;
}

#endif
