# A late sender in Python, through mpi4py.
#
# property: late-sender
# severity: 0.25
# waiting:  r % 2 == 1
# culprits: r % 2 == 0
# cause:    refine
import sys

import planted
from mpi4py import MPI


def solve() -> None:
    planted.work_begin(1)
    while planted.work_remains():
        sum(range(1000))


def refine() -> None:
    planted.work_begin(1)
    while planted.work_remains():
        max(range(1000))


def main() -> int:
    world = MPI.COMM_WORLD
    rank = world.Get_rank()
    planted.begin(rank, world.Get_size())
    while planted.next_iteration():
        state = {"iteration": planted.iteration()}
        solve()
        if rank % 2 == 0:
            refine()
            world.send(state, dest=rank + 1)
        else:
            received = world.recv(source=rank - 1)  # waits here
            planted.check(received == state)
    return planted.end()


sys.exit(main())
