// POSIX and stdio calls in all their forms. A marked line is run once in every iteration, and its
// mark gives the call, the file and the bytes. No other line may be counted.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "planted_mpi.h"

static char block[64];
static int kept, queue, ends[2];
// Unknown to the compiler, so that it calls the forms that check.
static volatile size_t eight = 8;
static int (*volatile closer)(FILE *);

static void descriptors(void) {
    planted_check(pwrite(kept, block, 24, 0) == 24); // counts: pwrite kept 24
    planted_check(pread(kept, block, eight, 0) == 8); // counts: pread kept 8
    planted_check(lseek(kept, 20, SEEK_SET) == 20); // counts: lseek kept 0
    planted_check(read(kept, block, eight) == 4); // counts: read kept 4
    planted_check(write(ends[1], block, 1) == 1 && read(ends[0], block, 1) == 1);

    // One number leads to four things in turn.
    int first = open("first", O_WRONLY | O_CREAT, 0640); // counts: open first 0
    planted_check(writev(first, (struct iovec[]){{block, 2}, {block, 3}}, 2) == 5); // counts: writev first 5
    close(first); // counts: close first 0
    int number = dup(ends[1]);
    planted_check(number == first && write(number, block, 1) == 1 && read(ends[0], block, 1) == 1);
    dup2(kept, number); // counts: dup2 kept 0
    planted_check(pwrite(number, block, 7, 0) == 7); // counts: pwrite kept 7
    close(number); // counts: close kept 0
    struct stat about;
    planted_check(stat("first", &about) == 0 && (about.st_mode & 0700) == 0600); // counts: stat - 0
}

static void streams(void) {
    FILE *text = fopen("text", "w+"); // counts: fopen text 0
    // More arguments of each kind than there are registers for.
    const char *format = "%d%d%d%d%d%d%d %g%g%g%g%g%g%g%g%g %Lg\n";
    fprintf(text, format, 1, 2, 3, 4, 5, 6, 7, 1., 2., 3., 4., 5., 6., 7., 8., 9., 2.5L); // counts: fprintf text 22
    fwrite("one\ntwo\n", 4, eight / 4, text); // counts: fwrite text 8
    fputc('x', text); // counts: fputc text 1
    rewind(text); // counts: rewind text 0
    int whole[2];
    double real;
    int fields = fscanf(text, "%d %d %lf ", &whole[0], &whole[1], &real); // counts: fscanf text 0
    planted_check(fields == 3 && whole[0] == 1234567 && whole[1] == 123456789 && real == 2.5);
    planted_check(fgets(block, eight, text) && !strcmp(block, "one\n")); // counts: fgets text 4
    planted_check(fread_unlocked(block, 1, 2 * eight, text) == 5); // counts: fread text 5
    planted_check(closer == fclose);
    closer(text);
}

static void errors(FILE *in_memory) {
    errno = EDOM;
    planted_check(fseek(in_memory, 0, SEEK_SET) == 0 && fputc('x', in_memory) == 'x' && errno == EDOM);
    planted_check(pwrite(kept, block, 1, -1) == -1 && errno == EINVAL); // counts: pwrite kept 0
    planted_check(read(999, block, 1) == -1 && errno == EBADF);
    planted_check(open("absent", O_RDONLY) == -1 && errno == ENOENT); // counts: open - 0
}

static sem_t handled;

static void on_signal(int number) {
    planted_check(pwrite(kept, block, number == SIGUSR1, 0) == 1); // counts: pwrite kept 1
    sem_post(&handled);
}

static void note(void *unwound) { *(bool *)unwound = true; }

static void *wait_for_ever(void *unwound) {
    pthread_cleanup_push(note, unwound);
    planted_check(read(queue, block, 1) < 0);
    pthread_cleanup_pop(0);
    return NULL;
}

static void interruptions(void) {
    pthread_t thread;
    bool unwound = false;
    sem_init(&handled, 0, 0);
    pthread_create(&thread, NULL, wait_for_ever, &unwound);
    SLEEP(0.1);
    pthread_kill(thread, SIGUSR1);
    sem_wait(&handled);
    SLEEP(0.1);
    pthread_cancel(thread);
    planted_check(pthread_join(thread, NULL) == 0 && unwound);

    int status = 1;
    pid_t child = fork();
    if (child == 0) _exit(pwrite(kept, block, 3, 0) != 3);
    planted_check(waitpid(child, &status, 0) == child && status == 0);
}

int main(void) {
    start();
    static char memory[8];
    FILE *in_memory = fmemopen(memory, sizeof memory, "w");
    planted_check(pipe(ends) == 0 && mkfifo("queue", 0600) == 0);
    kept = open("kept", O_RDWR | O_CREAT, 0600), queue = open("queue", O_RDWR), closer = fclose;
    signal(SIGUSR1, on_signal);
    while (planted_next()) {
        descriptors();
        streams();
        errors(in_memory);
        interruptions();
    }
    return finish();
}
