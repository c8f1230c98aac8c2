// Every kind of point-to-point call, and the corners of their arguments.

#include "expect.h"

static MPI_Request requests[100];
static MPI_Status status;
static int flag, which;

static void post_send(int count, int tag) {
    CALL(MPI_Isend(out, count, MPI_INT, peer, tag, WORLD, &requests[0]), "Isend send %d tag %d %dB", peer, tag,
         4 * count);
}

static void complete_send(void) { CALL(MPI_Wait(&requests[0], IGNORE), "Wait completes Isend"); }

static void post_wildcard(void) {
    CALL(MPI_Irecv(in, 9, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[1]), "Irecv receive %d tag 5 8B",
         peer);
    post_send(2, 5);
    complete_send();
}

static void blocking(void) {
    if (rank == 0) {
        CALL(MPI_Send(out, 3, MPI_INT, MPI_PROC_NULL, 1, WORLD), "Send");
        CALL(MPI_Send(out, 3, MPI_INT, 1, 1, WORLD), "Send send 1 tag 1 12B");
        CALL(MPI_Ssend(out, 2, MPI_DOUBLE, 1, 2, WORLD), "Ssend send 1 tag 2 16B");
    } else {
        CALL(MPI_Recv(in, 9, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, IGNORE), "Recv receive 0 tag 1 12B");
        CALL(MPI_Recv(in, 9, MPI_DOUBLE, 0, MPI_ANY_TAG, WORLD, &status), "Recv receive 0 tag 2 16B");
        CHECK(status.MPI_TAG == 2 && in[1] == 1);
    }
    CALL(MPI_Recv(in, 9, MPI_INT, MPI_PROC_NULL, MPI_ANY_TAG, WORLD, IGNORE), "Recv");
    CALL(MPI_Sendrecv(out, 1, MPI_INT, peer, 3, in, 9, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, IGNORE),
         "Sendrecv send %d tag 3 4B receive %d tag 3 4B", peer, peer);
    CALL(MPI_Sendrecv(out, 1, MPI_INT, rank ? MPI_PROC_NULL : 1, 3, in, 9, MPI_INT, rank ? 0 : MPI_PROC_NULL, 3,
                      WORLD, IGNORE),
         rank ? "Sendrecv receive 0 tag 3 4B" : "Sendrecv send 1 tag 3 4B");
    CALL(MPI_Sendrecv_replace(in, 2, MPI_INT, peer, 4, peer, 4, WORLD, &status),
         "Sendrecv_replace send %d tag 4 8B receive %d tag 4 8B", peer, peer);
}

static void completions(void) {
    int indices[2], done;
    post_wildcard();
    CALL(MPI_Waitany(2, requests, &which, IGNORE), "Waitany completes Irecv");
    CALL(MPI_Waitany(2, requests, &which, IGNORE), "Waitany");
    post_wildcard();
    CALL(MPI_Waitsome(2, requests, &done, indices, MPI_STATUSES_IGNORE), "Waitsome completes Irecv");
    post_wildcard();
    POLL(MPI_Test(&requests[1], &flag, IGNORE), flag, "Test completes Irecv");
    post_wildcard();
    POLL(MPI_Testany(2, requests, &which, &flag, &status), flag, "Testany completes Irecv");
    post_wildcard();
    POLL(MPI_Testall(2, requests, &flag, MPI_STATUSES_IGNORE), flag, "Testall completes Irecv");
    post_wildcard();
    POLL(MPI_Testsome(2, requests, &done, indices, MPI_STATUSES_IGNORE), done, "Testsome completes Irecv");
    post_wildcard();
    POLL(MPI_Request_get_status(requests[1], &flag, IGNORE), flag, "Request_get_status completes Irecv");
    CALL(MPI_Wait(&requests[1], IGNORE), "Wait");

    for (int i = 0; i < 50; i++) {
        CALL(MPI_Irecv(&in[i], 1, MPI_INT, peer, MPI_ANY_TAG, WORLD, &requests[2 * i]), "Irecv receive %d tag %d 4B",
             peer, i);
        CALL(MPI_Isend(&out[i], 1, MPI_INT, peer, i, WORLD, &requests[2 * i + 1]), "Isend send %d tag %d 4B", peer, i);
    }
    CALL(MPI_Waitall(100, requests, MPI_STATUSES_IGNORE), "Waitall completes 50 Irecv completes 50 Isend");
    CHECK(in[49] == 100 * peer + 49);
}

static void probes(void) {
    MPI_Message message;
    post_send(2, 6);
    CALL(MPI_Probe(MPI_ANY_SOURCE, 6, WORLD, IGNORE), "Probe peek %d tag 6 8B", peer);
    POLL(MPI_Iprobe(peer, MPI_ANY_TAG, WORLD, &flag, IGNORE), flag, "Iprobe peek %d tag 6 8B", peer);
    CALL(MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, IGNORE), "Mprobe peek %d tag 6 8B", peer);
    CALL(MPI_Mrecv(in, 9, MPI_INT, &message, IGNORE), "Mrecv receive %d tag 6 8B", peer);
    complete_send();

    post_send(1, 7);
    POLL(MPI_Improbe(peer, 7, WORLD, &flag, &message, &status), flag, "Improbe peek %d tag 7 4B", peer);
    CALL(MPI_Imrecv(in, 9, MPI_INT, &message, &requests[1]), "Imrecv receive %d tag 7 4B", peer);
    CALL(MPI_Wait(&requests[1], IGNORE), "Wait completes Imrecv");
    complete_send();

    for (int i = 0; i < 100000; i++)
        MPI_Iprobe(peer, 999, WORLD, &flag, IGNORE);
    EXPECT("Iprobe");
    CALL(MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, IGNORE), "Mprobe");
    CALL(MPI_Mrecv(in, 9, MPI_INT, &message, IGNORE), "Mrecv");
}

static void persistent_cancelled_and_freed(void) {
    CALL(MPI_Recv_init(in, 9, MPI_INT, MPI_ANY_SOURCE, 8, WORLD, &requests[0]), "Recv_init");
    CALL(MPI_Send_init(out, 3, MPI_INT, peer, 8, WORLD, &requests[1]), "Send_init");
    for (int i = 0; i < 3; i++) {
        CALL(MPI_Startall(2, requests), "Startall receive %d tag 8 12B send %d tag 8 12B", peer, peer);
        CALL(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE), "Waitall completes 2 Startall");
    }
    CALL(MPI_Start(&requests[1]), "Start send %d tag 8 12B", peer);
    CALL(MPI_Recv(in, 3, MPI_INT, peer, 8, WORLD, IGNORE), "Recv receive %d tag 8 12B", peer);
    CALL(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE), "Waitall completes Start");
    CALL(MPI_Request_free(&requests[0]), "Request_free");
    CALL(MPI_Request_free(&requests[1]), "Request_free");

    CALL(MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 998, WORLD, &requests[0]), "Irecv");
    CALL(MPI_Cancel(&requests[0]), "Cancel");
    CALL(MPI_Wait(&requests[0], IGNORE), "Wait");

    post_send(1, 9);
    CALL(MPI_Request_free(&requests[0]), "Request_free");
    CALL(MPI_Recv(in, 1, MPI_INT, peer, 9, WORLD, IGNORE), "Recv receive %d tag 9 4B", peer);
}

// The library gives each new handle the value of the one before.
static void recycled_handles(void) {
    for (int round = 0; round < 4; round++) {
        MPI_Comm comm;
        MPI_Datatype type;
        int reversed = round % 2, other = reversed ? rank : peer, bytes = 4 * (round + 1);
        CALL(MPI_Comm_split(WORLD, 0, reversed ? peer : rank, &comm), "Comm_split AllToAll 0-1 0B");
        MPI_Type_contiguous(round + 1, MPI_INT, &type);
        MPI_Type_commit(&type);
        CALL(MPI_Sendrecv(out, 1, type, other, 0, in, 1, type, MPI_ANY_SOURCE, 0, comm, IGNORE),
             "Sendrecv send %d tag 0 %dB receive %d tag 0 %dB", peer, bytes, peer, bytes);
        MPI_Type_free(&type);
        CALL(MPI_Comm_free(&comm), "Comm_free");
    }
}

// Errors on the world stay fatal, so a query of the probe's that fails would end the job.
static void errors(void) {
    MPI_Comm comm;
    int class;
    CALL(MPI_Comm_dup(WORLD, &comm), "Comm_dup AllToAll 0-1 0B");
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Error_class(MPI_Send(out, 1, MPI_DATATYPE_NULL, peer, 0, comm), &class);
    CHECK(class == MPI_ERR_TYPE);
    MPI_Error_class(MPI_Send(out, 1, MPI_INT, 77, 0, comm), &class);
    CHECK(class == MPI_ERR_RANK);
    EXPECT("Send\nSend");
    CALL(MPI_Isend(out, 2, MPI_INT, peer, 1, comm, &requests[0]), "Isend send %d tag 1 8B", peer);
    MPI_Error_class(MPI_Recv(in, 1, MPI_INT, peer, 1, comm, IGNORE), &class);
    CHECK(class == MPI_ERR_TRUNCATE);
    EXPECT("Recv");
    complete_send();
}

static void large_counts(void) {
#if MPI_VERSION >= 4
    CALL(MPI_Isend_c(out, 5, MPI_INT, peer, 1, WORLD, &requests[0]), "Isend_c send %d tag 1 20B", peer);
    CALL(MPI_Recv_c(in, (MPI_Count)1 << 33, MPI_BYTE, peer, 1, WORLD, IGNORE), "Recv_c receive %d tag 1 20B", peer);
    CALL(MPI_Wait(&requests[0], IGNORE), "Wait completes Isend_c");
#endif
}

int main(void) {
    begin();
    blocking();
    completions();
    probes();
    persistent_cancelled_and_freed();
    recycled_handles();
    errors();
    large_counts();
    return end();
}
