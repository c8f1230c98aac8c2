// Another PMPI tool, which counts sends and makes calls of its own.

#include <mpi.h>
#include <stdio.h>

static int sends;

int MPI_Init(int *argc, char ***argv) { return PMPI_Init(argc, argv); }

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
    int code = PMPI_Send(buffer, count, type, peer, tag, comm);
    sends++;
    return code;
}

int MPI_Finalize(void) {
    PMPI_Allreduce(MPI_IN_PLACE, &sends, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("sends %d\n", sends);
    return PMPI_Finalize();
}
