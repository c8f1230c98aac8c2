// For programs of two ranks that say, call by call, what the probe's trace must hold.
// Each rank writes its lines to the file expected.RANK.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank, peer;
static FILE *expected;
static int in[4096], out[4096];

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "rank %d, line %d: not so: %s\n", rank, __LINE__, #condition);         \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

#define EXPECT(...) (fprintf(expected, __VA_ARGS__), fputc('\n', expected))

// Makes a call that must succeed. The rest is the format of its line in the trace.
#define CALL(call, ...)                                                                            \
    do {                                                                                           \
        CHECK((call) == MPI_SUCCESS);                                                              \
        EXPECT(__VA_ARGS__);                                                                       \
    } while (0)

// Polls until `done`, which must read as one call.
#define POLL(call, done, ...)                                                                      \
    do {                                                                                           \
        do                                                                                         \
            CHECK((call) == MPI_SUCCESS);                                                          \
        while (!(done));                                                                           \
        EXPECT(__VA_ARGS__);                                                                       \
    } while (0)

static void begin(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    peer = 1 - rank;
    expected = fopen(rank ? "expected.1" : "expected.0", "w");
    for (int i = 0; i < 4096; i++)
        out[i] = 100 * rank + i;
}

static int end(void) {
    CALL(MPI_Finalize(), "Finalize");
    return fclose(expected);
}
