"""Loads MPI late and into a private scope, as every mpi4py program does."""

from mpi4py import MPI

world: MPI.Intracomm = MPI.COMM_WORLD
for _ in range(100):
    world.Send(bytearray(8), dest=1 - world.rank)
    world.Recv(bytearray(64), source=MPI.ANY_SOURCE)
