#include "planted.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { RANKS_THAT_COMPUTE = 2, ITERATIONS_BY_HAND = 1000 };
static const int64_t SECOND = 1000000000;
static const uint64_t CLOSED = 1ull << 63;

// A file that all ranks map. The harness sets its first byte.
struct board {
    _Atomic uint8_t stop_wanted;
    // How many iterations the furthest rank has begun, and CLOSED once that is final.
    _Atomic uint64_t begun;
    _Atomic int ready, ended, wrong;
    _Atomic int64_t loop_ns, work_ns;
};

// Started by hand, each rank has a board of its own, and rank 0 speaks for itself.
static struct board own_board, *board = &own_board;
static int ranks_on_board = 1;
static bool speaks, sleeps, fixed;
static uint64_t most_iterations;
static double unit_ns;

static _Thread_local bool is_main_thread;
static _Thread_local uint64_t iterations;
static _Thread_local int64_t loop_began, loop_ended, work_began, work_ends, worked;

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static double setting(const char *name, double otherwise) {
    const char *text = getenv(name);
    return text ? atof(text) : otherwise;
}

static void map_board(const char *path) {
    int file = open(path, O_RDWR);
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (board == MAP_FAILED) {
        fprintf(stderr, "cannot map PLANTED_BOARD, %s\n", path);
        exit(1);
    }
    close(file);
}

void planted_begin(int rank, int size) {
    const char *path = getenv("PLANTED_BOARD");
    if (path) {
        map_board(path);
        ranks_on_board = size;
    }
    is_main_thread = true;
    speaks = path || rank == 0;
    sleeps = setting("PLANTED_SLEEP", size > RANKS_THAT_COMPUTE);
    fixed = setting("PLANTED_FIXED", 0);
    most_iterations = setting("PLANTED_ITERATIONS", path ? 1e18 : ITERATIONS_BY_HAND);
    // The more ranks share a core, the longer each waits for its turn; that must stay negligible.
    unit_ns = 1e6 * setting("PLANTED_UNIT_MS", !sleeps ? 10 : size <= 8 ? 25 : 60);
}

// An iteration that any rank has begun is run by all, or its messages would find no partner.
static bool may_begin(uint64_t iteration) {
    uint64_t begun = board->begun;
    while (iteration >= (begun & ~CLOSED)) {
        if (begun & CLOSED) return false;
        uint64_t next = board->stop_wanted ? begun | CLOSED : iteration + 1;
        if (atomic_compare_exchange_weak(&board->begun, &begun, next)) begun = next;
    }
    return true;
}

bool planted_next(void) {
    if (iterations == 0) {
        if (is_main_thread && ++board->ready == ranks_on_board && speaks) {
            puts("ready");
            fflush(stdout);
        }
        loop_began = now();
    }
    if (iterations < most_iterations && may_begin(iterations)) {
        iterations++;
        return true;
    }
    loop_ended = now();
    return false;
}

int planted_iteration(void) { return iterations - 1; }

bool planted_fixed(void) { return fixed; }

void planted_check(bool right) {
    if (!right && board->wrong++ == 0) fprintf(stderr, "wrong result in iteration %d\n", planted_iteration());
}

int planted_end(void) {
    board->loop_ns += (loop_ended ? loop_ended : now()) - loop_began;
    board->work_ns += worked;
    if (++board->ended == ranks_on_board && speaks && !board->wrong) {
        printf("result ok\nshare outside work %.4f\nseconds per iteration %.6f\n",
               1 - (double)board->work_ns / board->loop_ns,
               (double)board->loop_ns / SECOND / ranks_on_board / iterations);
        fflush(stdout);
    }
    return board->wrong != 0;
}

double planted_clock(void) { return now() / unit_ns; }

void planted_work_begin(double units) {
    work_began = now();
    work_ends = work_began + (int64_t)(units * unit_ns);
}

bool planted_work_remains(void) {
    int64_t time = now();
    if (time < work_ends) return true;
    worked += time - work_began;
    return false;
}

bool planted_work_sleeps(void) { return sleeps; }

const struct timespec *planted_work_deadline(void) {
    static _Thread_local struct timespec deadline;
    deadline = (struct timespec){work_ends / SECOND, work_ends % SECOND};
    return &deadline;
}
