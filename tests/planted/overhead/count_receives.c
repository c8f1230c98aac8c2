// Preloaded into LAMMPS, which posts the same number of receives in each time step. A step is one of them.
#include <mpi.h>

#include "pace.h"

int MPI_Irecv(void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
    static int rank = -1;
    if (rank < 0) PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) note_step();
    return PMPI_Irecv(data, count, type, peer, tag, comm, request);
}
