// A second opinion that shares nothing with rankscope: preloaded, it writes every send and every
// posted receive of a whole run to trace.RANK. It covers what LAMMPS uses, on the world's ranks.
//
// Each line is KIND PEER TAG ENTRY EXIT. The last, of kind `run`, spans MPI_Init to MPI_Finalize.
#include <mpi.h>
#include <stdio.h>
#include <time.h>

static FILE *trace;
static double run_began;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static void record(const char *kind, int peer, int tag, double entry) {
    fprintf(trace, "%s %d %d %.9f %.9f\n", kind, peer, tag, entry, now());
}

int MPI_Init(int *argc, char ***argv) {
    int result = PMPI_Init(argc, argv), rank;
    char name[32];
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(name, sizeof name, "trace.%d", rank);
    trace = fopen(name, "w");
    run_began = now();
    return result;
}

int MPI_Finalize(void) {
    record("run", 0, 0, run_began);
    fclose(trace);
    return PMPI_Finalize();
}

int MPI_Send(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
    double entry = now();
    int result = PMPI_Send(data, count, type, peer, tag, comm);
    record("send", peer, tag, entry);
    return result;
}

int MPI_Recv(void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Status *status) {
    record("receive", peer, tag, now());
    return PMPI_Recv(data, count, type, peer, tag, comm, status);
}

int MPI_Irecv(void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
    record("receive", peer, tag, now());
    return PMPI_Irecv(data, count, type, peer, tag, comm, request);
}

// Its send takes a place in the channel's order, but has no length: the call waits for its receive.
int MPI_Sendrecv(const void *out, int out_count, MPI_Datatype out_type, int to, int out_tag, void *in, int in_count,
                 MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Status *status) {
    record("send", to, out_tag, now());
    record("receive", from, in_tag, now());
    return PMPI_Sendrecv(out, out_count, out_type, to, out_tag, in, in_count, in_type, from, in_tag, comm, status);
}
