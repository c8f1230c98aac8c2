// Preloaded, it makes every MPI_Send of more than 64 MiB take longer by the share SLOWDOWN, as a worse library would.
#include <mpi.h>

enum { ABOVE_BYTES = 64 << 20 };

// The wait is cut from the fastest send so far, since the others may have waited for their receiver.
int MPI_Send(const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
    static double least_per_byte;
    int type_bytes;
    PMPI_Type_size(type, &type_bytes);
    double bytes = (double)count * type_bytes;
    if (bytes <= ABOVE_BYTES) return PMPI_Send(buffer, count, type, peer, tag, comm);

    double start = PMPI_Wtime() + SLOWDOWN * least_per_byte * bytes;
    while (PMPI_Wtime() < start) {}
    int result = PMPI_Send(buffer, count, type, peer, tag, comm);
    double per_byte = (PMPI_Wtime() - start) / bytes;
    if (least_per_byte == 0 || per_byte < least_per_byte) least_per_byte = per_byte;
    return result;
}
