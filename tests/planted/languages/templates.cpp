// A late sender in C++: the wait lies in an inlined template, and its cause in a virtual method.
//
// property: late-sender
// severity: 0.25
// waiting:  r % 2 == 1
// culprits: r % 2 == 0
// cause:    mesh::AdaptiveGrid::refine
#include <memory>
#include <vector>

#include "planted_mpi.h"

namespace mesh {

struct Grid {
    virtual ~Grid() = default;
    void solve() { WORK(1); }
    virtual void refine() {}
};

struct AdaptiveGrid : Grid {
    void refine() override { WORK(1); }
};

template <typename Cell> std::vector<Cell> receive(int count, int source) {
    std::vector<Cell> cells(count);
    MPI_Recv(cells.data(), count * sizeof(Cell), MPI_BYTE, source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // waits here
    return cells;
}

} // namespace mesh

int main() {
    start();
    bool sends = rank % 2 == 0;
    std::unique_ptr<mesh::Grid> grid(sends ? new mesh::AdaptiveGrid : new mesh::Grid);
    while (planted_next()) {
        std::vector<int> edge(16, planted_iteration());
        grid->solve();
        grid->refine();
        if (sends) {
            MPI_Send(edge.data(), edge.size() * sizeof(int), MPI_BYTE, rank + 1, 0, MPI_COMM_WORLD);
        } else {
            planted_check(mesh::receive<int>(edge.size(), rank - 1) == edge);
        }
    }
    return finish();
}
