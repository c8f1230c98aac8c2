// Every collective, with null pointers and datatypes wherever MPI ignores an argument.

#include "expect.h"

#define NONE MPI_DATATYPE_NULL

static const int counts[2] = {1, 2}, twos[2] = {2, 2}, places[2] = {0, 8};
static MPI_Request request;

// The blocking and the nonblocking form, of which the line is the format.
#define BOTH(name, iname, line, bytes, ...)                                                        \
    do {                                                                                           \
        CALL(MPI_##name(__VA_ARGS__), #name " " line " %dB", bytes);                               \
        CALL(MPI_##iname(__VA_ARGS__, &request), #iname " " line " %dB", bytes);                   \
        CALL(MPI_Wait(&request, IGNORE), "Wait completes " #iname);                                \
    } while (0)

static void rooted(void) {
    BOTH(Bcast, Ibcast, "FromRoot(1) 0-1", 12, in, 3, MPI_INT, 1, WORLD);
    if (rank == 1) {
        BOTH(Reduce, Ireduce, "ToRoot(1) 0-1", 8, MPI_IN_PLACE, in, 2, MPI_INT, MPI_MAX, 1, WORLD);
        BOTH(Gather, Igather, "ToRoot(1) 0-1", 8, MPI_IN_PLACE, 7, NONE, in, 2, MPI_INT, 1, WORLD);
        BOTH(Gatherv, Igatherv, "ToRoot(1) 0-1", 8, MPI_IN_PLACE, 7, NONE, in, counts, places, MPI_INT, 1, WORLD);
        BOTH(Scatter, Iscatter, "FromRoot(1) 0-1", 8, out, 2, MPI_INT, MPI_IN_PLACE, 7, NONE, 1, WORLD);
        BOTH(Scatterv, Iscatterv, "FromRoot(1) 0-1", 8, out, counts, places, MPI_INT, MPI_IN_PLACE, 7, NONE, 1, WORLD);
    } else {
        BOTH(Reduce, Ireduce, "ToRoot(1) 0-1", 8, out, NULL, 2, MPI_INT, MPI_MAX, 1, WORLD);
        BOTH(Gather, Igather, "ToRoot(1) 0-1", 8, out, 2, MPI_INT, NULL, 7, NONE, 1, WORLD);
        BOTH(Gatherv, Igatherv, "ToRoot(1) 0-1", 4, out, 1, MPI_INT, NULL, NULL, NULL, NONE, 1, WORLD);
        BOTH(Scatter, Iscatter, "FromRoot(1) 0-1", 8, NULL, 7, NONE, in, 2, MPI_INT, 1, WORLD);
        BOTH(Scatterv, Iscatterv, "FromRoot(1) 0-1", 4, NULL, NULL, NULL, NONE, in, 1, MPI_INT, 1, WORLD);
    }
}

static void add_using_mpi(void *from, void *to, int *count, MPI_Datatype *type) {
    int flag;
    MPI_Request none = MPI_REQUEST_NULL;
    MPI_Test(&none, &flag, IGNORE);
    MPI_Reduce_local(from, to, *count, *type, MPI_SUM);
}

static void unrooted(void) {
    const MPI_Datatype types[2] = {MPI_INT, MPI_INT};
    MPI_Op add;
    MPI_Op_create(add_using_mpi, 1, &add);
    BOTH(Barrier, Ibarrier, "Barrier 0-1", 0, WORLD);
    BOTH(Allreduce, Iallreduce, "AllToAll 0-1", 8, out, in, 2, MPI_INT, add, WORLD);
    CHECK(in[1] == 102);
    BOTH(Scan, Iscan, "Scan 0-1", 4, out, in, 1, MPI_INT, MPI_SUM, WORLD);
    BOTH(Exscan, Iexscan, "Scan 0-1", 4, out, in, 1, MPI_INT, MPI_SUM, WORLD);
    BOTH(Allgather, Iallgather, "AllToAll 0-1", 8, MPI_IN_PLACE, 7, NONE, in, 2, MPI_INT, WORLD);
    BOTH(Allgatherv, Iallgatherv, "AllToAll 0-1", 4 * counts[rank], MPI_IN_PLACE, 7, NONE, in, counts, places, MPI_INT,
         WORLD);
    BOTH(Alltoall, Ialltoall, "AllToAll 0-1", 24, out, 3, MPI_INT, in, 3, MPI_INT, WORLD);
    BOTH(Alltoallv, Ialltoallv, "AllToAll 0-1", 16, out, twos, places, MPI_INT, in, twos, places, MPI_INT, WORLD);
    CALL(MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, NONE, in, twos, places, MPI_INT, WORLD), "Alltoallv AllToAll 0-1 16B");
    BOTH(Alltoallw, Ialltoallw, "AllToAll 0-1", 16, out, twos, places, types, in, twos, places, types, WORLD);
    BOTH(Reduce_scatter, Ireduce_scatter, "AllToAll 0-1", 12, out, in, counts, MPI_INT, MPI_SUM, WORLD);
    BOTH(Reduce_scatter_block, Ireduce_scatter_block, "AllToAll 0-1", 16, out, in, 2, MPI_INT, MPI_SUM, WORLD);
#if MPI_VERSION >= 4
    const MPI_Count large[2] = {2, 2};
    const MPI_Aint far[2] = {0, 8};
    CALL(MPI_Alltoallv_c(out, large, far, MPI_INT, in, large, far, MPI_INT, WORLD), "Alltoallv_c AllToAll 0-1 16B");
    CALL(MPI_Bcast_init(in, 2, MPI_INT, 0, WORLD, MPI_INFO_NULL, &request), "Bcast_init");
    CALL(MPI_Start(&request), "Start FromRoot(0) 0-1 8B");
    CALL(MPI_Wait(&request, IGNORE), "Wait completes Start");
#endif
}

static void neighbourhoods(void) {
    const MPI_Datatype types[2] = {MPI_INT, MPI_INT};
    const MPI_Aint far[2] = {0, 8};
    MPI_Comm line, arrow;
    CALL(MPI_Cart_create(WORLD, 1, twos, places, 0, &line), "Cart_create AllToAll 0-1 0B");
#define AROUND(call, name, bytes) CALL(call, name " Neighbours 0-1 %dB from [%d] to [%d]", bytes, peer, peer)
    AROUND(MPI_Neighbor_allgather(out, 1, MPI_INT, in, 1, MPI_INT, line), "Neighbor_allgather", 4);
    AROUND(MPI_Neighbor_allgatherv(out, 2, MPI_INT, in, twos, places, MPI_INT, line), "Neighbor_allgatherv", 8);
    AROUND(MPI_Neighbor_alltoallv(out, twos, places, MPI_INT, in, twos, places, MPI_INT, line), "Neighbor_alltoallv", 16);
    AROUND(MPI_Neighbor_alltoallw(out, twos, far, types, in, twos, far, types, line), "Neighbor_alltoallw", 16);
    AROUND(MPI_Ineighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, line, &request), "Ineighbor_alltoall", 8);
    CALL(MPI_Wait(&request, IGNORE), "Wait completes Ineighbor_alltoall");

    CALL(MPI_Dist_graph_create_adjacent(WORLD, rank, &peer, counts, peer, &peer, counts, MPI_INFO_NULL, 0, &arrow),
         "Dist_graph_create_adjacent AllToAll 0-1 0B");
    CALL(MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, arrow), "Neighbor_alltoall Neighbours 0-1 %s",
         rank ? "0B from [0] to []" : "4B from [] to [1]");
}

static void inter_communicator(void) {
    MPI_Comm inter;
    CALL(MPI_Barrier(MPI_COMM_SELF), "Barrier Barrier %d 0B", rank);
    CALL(MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, peer, 0, &inter), "Intercomm_create");
    CALL(MPI_Sendrecv(out, 1, MPI_INT, 0, 1, in, 1, MPI_INT, MPI_ANY_SOURCE, 1, inter, IGNORE),
         "Sendrecv send %d tag 1 4B receive %d tag 1 4B", peer, peer);
    CALL(MPI_Bcast(in, 1, MPI_INT, rank ? MPI_ROOT : 0, inter), "Bcast FromRoot(1) 0-1 4B");
    if (rank == 1)
        CALL(MPI_Gather(NULL, 7, NONE, in, 1, MPI_INT, MPI_ROOT, inter), "Gather ToRoot(1) 0-1 0B");
    else
        CALL(MPI_Gather(out, 1, MPI_INT, NULL, 7, NONE, 0, inter), "Gather ToRoot(1) 0-1 4B");
    CALL(MPI_Alltoall(out, 3, MPI_INT, in, 3, MPI_INT, inter), "Alltoall AllToAll 0-1 12B");
}

int main(void) {
    begin();
    rooted();
    unrooted();
    neighbourhoods();
    inter_communicator();
    return end();
}
