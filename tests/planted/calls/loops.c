// Tight loops of cheap calls on one rank. Each input line "LOOP BARE CALLS" is answered with the
// nanoseconds of one call. With BARE, the loop goes straight to the library, past any tool.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <time.h>

typedef MPI_Fint F;
void mpi_send_(void *, F *, F *, F *, F *, F *, F *);
void mpi_recv_(void *, F *, F *, F *, F *, F *, F *, F *);

// Both variants call through a pointer in memory, as a program does through its import slots.
#define PICK(name, bare_name) __typeof__(name) *volatile name##_ = bare ? dlsym(RTLD_NEXT, bare_name) : name
#define PICK_C(name) PICK(name, "P" #name)

static double sent, received;

static void send_recv(int bare, int calls) {
    PICK_C(MPI_Send);
    PICK_C(MPI_Recv);
    for (int i = 0; i < calls; i += 2) {
        MPI_Send_(&sent, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        MPI_Recv_(&received, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void allreduce(int bare, int calls) {
    PICK_C(MPI_Allreduce);
    for (int i = 0; i < calls; i++)
        MPI_Allreduce_(&sent, &received, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void nonblocking(int bare, int calls) {
    PICK_C(MPI_Irecv);
    PICK_C(MPI_Isend);
    PICK_C(MPI_Waitall);
    MPI_Request requests[2];
    for (int i = 0; i < calls; i += 3) {
        MPI_Irecv_(&received, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend_(&sent, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall_(2, requests, MPI_STATUSES_IGNORE);
    }
}

static void test(int bare, int calls) {
    PICK_C(MPI_Test);
    MPI_Request request;
    int flag;
    PMPI_Irecv(&received, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD, &request);
    for (int i = 0; i < calls; i++)
        MPI_Test_(&request, &flag, MPI_STATUS_IGNORE);
    PMPI_Send(&sent, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD);
    PMPI_Wait(&request, MPI_STATUS_IGNORE);
}

// The calls that a Fortran compiler emits for `use mpi`.
static void fortran(int bare, int calls) {
    PICK(mpi_send_, "pmpi_send_");
    PICK(mpi_recv_, "pmpi_recv_");
    F one = 1, zero = 0, type = MPI_Type_c2f(MPI_DOUBLE), world = MPI_Comm_c2f(MPI_COMM_WORLD), status[8], error;
    for (int i = 0; i < calls; i += 2) {
        mpi_send__(&sent, &one, &type, &zero, &zero, &world, &error);
        mpi_recv__(&received, &one, &type, &zero, &zero, &world, status, &error);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(int argc, char **argv) {
    void (*const loops[])(int, int) = {send_recv, allreduce, nonblocking, test, fortran};
    int loop, bare, calls;
    MPI_Init(&argc, &argv);
    puts("ready");
    while (fflush(stdout) == 0 && scanf("%d %d %d", &loop, &bare, &calls) == 3) {
        loops[loop](bare, calls / 10);
        double start = now();
        loops[loop](bare, calls);
        printf("ns %f\n", (now() - start) / calls);
    }
    return MPI_Finalize();
}
