// One-sided communication and MPI-IO.

#include "expect.h"

static MPI_Request request;

static void windows(void) {
    MPI_Win win;
    MPI_Group world, other;
    int *exposed, flag;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, &peer, &other);
    CALL(MPI_Win_allocate(64, 4, MPI_INFO_NULL, WORLD, &exposed, &win), "Win_allocate AllToAll 0-1 0B");
    CALL(MPI_Win_fence(0, win), "Win_fence Fence 0-1 0B");
    CALL(MPI_Put(out, 2, MPI_INT, peer, 0, 2, MPI_INT, win), "Put Access %d", peer);
    CALL(MPI_Put(out, 2, MPI_INT, MPI_PROC_NULL, 0, 2, MPI_INT, win), "Put");
    CALL(MPI_Win_fence(MPI_MODE_NOSUCCEED, win), "Win_fence Fence 0-1 0B");
    CHECK(exposed[1] == 100 * peer + 1);

    for (int polls = 0; polls < 2; polls++) {
        CALL(MPI_Win_post(other, 0, win), "Win_post Post %d", peer);
        CALL(MPI_Win_start(other, 0, win), "Win_start Start %d", peer);
        CALL(MPI_Accumulate(out, 1, MPI_INT, peer, 0, 1, MPI_INT, MPI_SUM, win), "Accumulate Access %d", peer);
        CALL(MPI_Win_complete(win), "Win_complete Complete %d", peer);
        if (polls)
            POLL(MPI_Win_test(win, &flag), flag, "Win_test Wait %d", peer);
        else
            CALL(MPI_Win_wait(win), "Win_wait Wait %d", peer);
    }
    CALL(MPI_Barrier(WORLD), "Barrier Barrier 0-1 0B");

    CALL(MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, win), "Win_lock Lock %d", peer);
    CALL(MPI_Fetch_and_op(out, in, MPI_INT, peer, 0, MPI_SUM, win), "Fetch_and_op Access %d", peer);
    CALL(MPI_Compare_and_swap(out, out + 1, in + 1, MPI_INT, peer, 1, win), "Compare_and_swap Access %d", peer);
    CALL(MPI_Get_accumulate(NULL, 0, MPI_INT, in + 2, 1, MPI_INT, peer, 2, 1, MPI_INT, MPI_NO_OP, win),
         "Get_accumulate Access %d", peer);
    CALL(MPI_Win_flush(peer, win), "Win_flush Flush %d", peer);
    CALL(MPI_Win_unlock(peer, win), "Win_unlock Unlock %d", peer);

    CALL(MPI_Win_lock_all(0, win), "Win_lock_all");
    CALL(MPI_Rget(in, 1, MPI_INT, peer, 0, 1, MPI_INT, win, &request), "Rget Access %d", peer);
    CALL(MPI_Wait(&request, IGNORE), "Wait");
    CALL(MPI_Win_unlock_all(win), "Win_unlock_all Unlock %d", peer);
    CALL(MPI_Win_free(&win), "Win_free");
}

static void files(void) {
    MPI_File file;
    CALL(MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file), "File_open File 0-1 0B");
    CALL(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), "File_set_view File 0-1 0B");
    CALL(MPI_File_write_at_all(file, 4 * rank, out, 4, MPI_INT, IGNORE), "File_write_at_all File 0-1 16B");
    CALL(MPI_File_sync(file), "File_sync File 0-1 0B");
    CALL(MPI_Barrier(WORLD), "Barrier Barrier 0-1 0B");
    CALL(MPI_File_read_all(file, in, 2, MPI_INT, IGNORE), "File_read_all File 0-1 8B");
    CALL(MPI_File_iread_at(file, 4 * peer, in, 4, MPI_INT, &request), "File_iread_at");
    CALL(MPI_Wait(&request, IGNORE), "Wait");
    CHECK(in[3] == 100 * peer + 3);
    CALL(MPI_File_close(&file), "File_close");
}

int main(void) {
    begin();
    windows();
    files();
    return end();
}
