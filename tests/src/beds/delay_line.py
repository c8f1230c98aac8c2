"""A slow cable between two new interfaces, for kernels without netem: NAME NAME SECONDS."""

import fcntl
import os
import select
import struct
import sys
import time
from collections import deque
from contextlib import suppress

TUNSETIFF = 0x400454CA
IFF_TAP = 0x0002
IFF_NO_PI = 0x1000


def new_interface(name: str) -> int:
    tap = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TAP | IFF_NO_PI))
    return tap


def carry(left: int, right: int, delay: float) -> None:
    """Runs until standard input ends."""
    under_way: deque[tuple[float, int, bytes]] = deque()
    while True:
        pause = max(0.0, under_way[0][0] - time.monotonic()) if under_way else None
        for end in select.select([left, right, 0], [], [], pause)[0]:
            if end == 0:
                return
            other = right if end == left else left
            under_way.append((time.monotonic() + delay, other, os.read(end, 2048)))
        while under_way and under_way[0][0] <= time.monotonic():
            _, end, frame = under_way.popleft()
            # An interface that is not up yet takes nothing.
            with suppress(OSError):
                os.write(end, frame)


ends = new_interface(sys.argv[1]), new_interface(sys.argv[2])
print("up", flush=True)
carry(*ends, float(sys.argv[3]))
