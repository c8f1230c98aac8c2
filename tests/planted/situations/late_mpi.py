"""Loads MPI only once the file `go` exists, and calls it until the file `stop` does."""

import time
from pathlib import Path

print("ready", flush=True)
while not Path("go").exists():
    time.sleep(0.005)

from mpi4py import MPI

print("running", flush=True)
while not MPI.COMM_WORLD.allreduce(Path("stop").exists()):
    time.sleep(0.001)
