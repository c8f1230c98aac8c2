// Programs that must behave as without the probe. The argument names one.

#include <mpi.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define CHECK(condition) ((condition) ? 0 : (fprintf(stderr, "line %d: not so: %s\n", __LINE__, #condition), exit(1), 0))

static int rank, size, value;

static void exchange(int tag) {
    int out = tag, in = -1;
    MPI_Request requests[2];
    MPI_Irecv(&in, 1, MPI_INT, MPI_ANY_SOURCE, tag, WORLD, &requests[0]);
    MPI_Isend(&out, 1, MPI_INT, rank, tag, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK(in == tag);
}

// 300 threads, six at a time, which get each other's request handles and lanes.
static void threads() {
    for (int round = 0; round < 50; round++) {
        std::vector<std::thread> team;
        for (int tag = 0; tag < 6; tag++)
            team.emplace_back([tag] {
                for (int i = 0; i < 10; i++)
                    exchange(tag);
            });
        for (auto &thread : team)
            thread.join();
    }
}

static void handed_over() {
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, rank, 0, WORLD, &request);
    MPI_Send(&rank, 1, MPI_INT, rank, 0, WORLD);
    std::thread([&] { MPI_Wait(&request, IGNORE); }).join();
}

static long resident_kib() {
    long pages;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return 4 * pages;
}

static void handles() {
    long early = 0;
    for (int i = 0; i < 100000; i++) {
        MPI_Comm comm;
        MPI_Datatype type;
        char in[4], out[4] = {};
        MPI_Comm_dup(WORLD, &comm);
        MPI_Type_contiguous(1 + i % 4, MPI_CHAR, &type);
        MPI_Type_commit(&type);
        MPI_Sendrecv(out, 1, type, rank, 0, in, 1, type, rank, 0, comm, IGNORE);
        MPI_Type_free(&type);
        MPI_Comm_free(&comm);
        if (i == 50000)
            early = resident_kib();
    }
    printf("growth %ld\n", resident_kib() - early);
}

// Over 4 GiB that all lie in the same few pages, by way of a datatype whose items overlap.
static void huge() {
    MPI_Datatype block, overlapping;
    static char buffer[1 << 20];
    MPI_Type_contiguous(sizeof buffer, MPI_CHAR, &block);
    MPI_Type_create_resized(block, 0, 0, &overlapping);
    MPI_Type_commit(&overlapping);
    if (rank == 0)
        MPI_Send(buffer, 4100, overlapping, 1, 0, WORLD);
    else
        MPI_Recv(buffer, 4100, overlapping, 0, 0, WORLD, IGNORE);
}

static void throw_error(MPI_Comm *, int *, ...) { throw std::runtime_error("from MPI"); }

static void exceptions() {
    MPI_Errhandler thrower;
    MPI_Comm_create_errhandler(throw_error, &thrower);
    MPI_Comm_set_errhandler(WORLD, thrower);
    for (int i = 0; i < 10000; i++) {
        try {
            MPI_Send(&value, 1, MPI_INT, size, 0, WORLD);
            CHECK(!"the call returned");
        } catch (const std::runtime_error &) {
            MPI_Barrier(WORLD);
        }
    }
}

static void polls() {
    MPI_Request request;
    int flag;
    MPI_Irecv(&value, 1, MPI_INT, rank, 0, WORLD, &request);
    for (int i = 0; i < 5000000; i++) {
        MPI_Test(&request, &flag, IGNORE);
        MPI_Iprobe(rank, 1, WORLD, &flag, IGNORE);
    }
    MPI_Send(&rank, 1, MPI_INT, rank, 0, WORLD);
    MPI_Wait(&request, IGNORE);
}

static void children() {
    MPI_Barrier(WORLD);
    pid_t child = fork();
    if (child == 0) {
        // Not something that MPI allows, but it shows that the child counts for nothing.
        MPI_Send(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
        _exit(7);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7);
    CHECK(system("test $(ls /proc/$$/task | wc -l) = 1 && ! grep -q rankscope-shared /proc/$$/maps") == 0);
    MPI_Barrier(WORLD);
}

static volatile sig_atomic_t profiled;

// Signals are blocked in every thread that MPI starts, so one that is pending reached no other.
static void signals_and_errno() {
    sigset_t pending, profiling;
    kill(getpid(), SIGUSR1);
    signal(SIGPROF, [](int) { profiled = profiled + 1; });
    sigemptyset(&profiling);
    sigaddset(&profiling, SIGPROF);
    pthread_sigmask(SIG_UNBLOCK, &profiling, nullptr);
    const itimerval often = {{0, 1000}, {0, 1000}}, never = {};
    setitimer(ITIMER_PROF, &often, nullptr);
    while (profiled < 20) {
        errno = EDOM;
        MPI_Barrier(WORLD);
        CHECK(errno == EDOM);
    }
    setitimer(ITIMER_PROF, &never, nullptr);
    CHECK(sigpending(&pending) == 0 && sigismember(&pending, SIGUSR1));
}

template <int N> [[gnu::noinline]] static void sixty_four_sites() {
#pragma GCC unroll 64
    for (int i = 0; i < 64; i++)
        MPI_Barrier(WORLD);
    if constexpr (N > 1)
        sixty_four_sites<N - 1>();
    value += N;
}

// One stall of 0.3 s among millions of short calls of the same site.
static void stall() {
    double start = MPI_Wtime();
    for (int i = 0; i < 2000000; i++) {
        if (rank == 1 && i == 1000000)
            usleep(300000);
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, WORLD);
    }
    if (rank == 0)
        printf("seconds %f\n", MPI_Wtime() - start);
}

int main(int, char **argv) {
    const std::map<std::string, void (*)()> corners = {
        {"threads", threads}, {"handed_over", handed_over}, {"handles", handles},
        {"huge", huge},       {"exceptions", exceptions},   {"polls", polls},
        {"children", children}, {"signals", signals_and_errno}, {"sites", sixty_four_sites<70>},
        {"stall", stall},
    };
    const std::string name = argv[1];
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigaddset(&blocked, SIGPROF);
    pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
    int wanted = name == "threads" || name == "handed_over" ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, provided;
    MPI_Init_thread(nullptr, nullptr, wanted, &provided);
    CHECK(provided >= wanted);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    // The test closes the input once it is following the job.
    if (rank == 0)
        getchar();
    corners.at(name)();
    return MPI_Finalize();
}
