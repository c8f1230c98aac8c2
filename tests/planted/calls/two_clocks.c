// The baseline: a PMPI tool that does nothing but read the clock before and after each call.

#include <mpi.h>
#include <time.h>

long long nanoseconds_in_mpi;

#define TIMED(call)                                                                                \
    struct timespec start, end;                                                                    \
    clock_gettime(CLOCK_MONOTONIC, &start);                                                        \
    call;                                                                                          \
    clock_gettime(CLOCK_MONOTONIC, &end);                                                          \
    nanoseconds_in_mpi += (end.tv_sec - start.tv_sec) * 1000000000LL + end.tv_nsec - start.tv_nsec

#define WRAP(name, parameters, arguments)                                                          \
    int name parameters {                                                                          \
        TIMED(int code = P##name arguments);                                                       \
        return code;                                                                               \
    }

typedef MPI_Datatype Type;
WRAP(MPI_Send, (const void *b, int n, Type t, int to, int tag, MPI_Comm c), (b, n, t, to, tag, c))
WRAP(MPI_Recv, (void *b, int n, Type t, int from, int tag, MPI_Comm c, MPI_Status *s), (b, n, t, from, tag, c, s))
WRAP(MPI_Isend, (const void *b, int n, Type t, int to, int tag, MPI_Comm c, MPI_Request *r), (b, n, t, to, tag, c, r))
WRAP(MPI_Irecv, (void *b, int n, Type t, int from, int tag, MPI_Comm c, MPI_Request *r), (b, n, t, from, tag, c, r))
WRAP(MPI_Waitall, (int n, MPI_Request *r, MPI_Status *s), (n, r, s))
WRAP(MPI_Test, (MPI_Request *r, int *flag, MPI_Status *s), (r, flag, s))
WRAP(MPI_Allreduce, (const void *in, void *out, int n, Type t, MPI_Op op, MPI_Comm c), (in, out, n, t, op, c))

typedef MPI_Fint *F;
void pmpi_send_(void *, F, F, F, F, F, F);
void pmpi_recv_(void *, F, F, F, F, F, F, F);

void mpi_send_(void *b, F n, F t, F to, F tag, F c, F error) { TIMED(pmpi_send_(b, n, t, to, tag, c, error)); }

void mpi_recv_(void *b, F n, F t, F from, F tag, F c, F s, F error) {
    TIMED(pmpi_recv_(b, n, t, from, tag, c, s, error));
}
