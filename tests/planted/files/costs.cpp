// For each line `CALL COUNT` of its input, prints how many nanoseconds one such call takes.
#include <fcntl.h>
#include <mpi.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <fstream>

#define REPEAT for (int turn = 0; turn < count; turn++)

int main() {
    MPI_Init(nullptr, nullptr);
    int file = open("plain", O_WRONLY | O_CREAT, 0600);
    FILE *text = fopen("text", "w");
    std::ofstream stream("stream");
    char call[32] = "";
    puts("ready");
    fflush(stdout);
    for (int count; scanf("%31s %d", call, &count) == 2; fflush(stdout)) {
        rewind(text);
        stream.seekp(0);
        double start = MPI_Wtime();
        if (!strcmp(call, "pwrite")) REPEAT pwrite(file, call, 8, 0);
        if (!strcmp(call, "fputc")) REPEAT fputc('x', text);
        if (!strcmp(call, "fprintf")) REPEAT fprintf(text, "%d", turn);
        if (!strcmp(call, "ostream")) REPEAT stream << turn;
        if (!strcmp(call, "open+close")) REPEAT close(open("plain", O_WRONLY));
        printf("%f\n", (MPI_Wtime() - start) * 1e9 / count);
    }
    MPI_Finalize();
}
