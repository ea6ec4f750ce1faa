"""Put a delay between the hub and its nodes, on a kernel without netem: python delay.py ADDRESS MILLISECONDS.

It runs in the hub's network namespace. The hub's address moves to one tap device, the bridge gets another, and this
process carries frames between them.
"""

import fcntl
import os
import select
import struct
import subprocess
import sys
import time
from collections import deque

TUNSETIFF, TUNSETOFFLOAD = 0x400454CA, 0x400454D0
TAP_WITH_VIRTIO_HEADER = 0x0002 | 0x1000 | 0x4000
# Frames of up to 64 KiB then pass whole, so that carrying them costs little of the processor.
CHECKSUMS_AND_SEGMENTS = 0x01 | 0x02


def open_tap(name):
    tap = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH", name.encode(), TAP_WITH_VIRTIO_HEADER))
    fcntl.ioctl(tap, TUNSETOFFLOAD, CHECKSUMS_AND_SEGMENTS)
    return tap


def main(address, seconds):
    # Only a lab's hub has this address on br0, so anywhere else nothing is changed.
    subprocess.run(["ip", "address", "delete", f"{address}/24", "dev", "br0"], check=True)
    near, far = open_tap("near"), open_tap("far")
    commands = f"link set far master br0 up\naddress add {address}/24 dev near\nlink set near up\n"
    subprocess.run(["ip", "-batch", "-"], input=commands, text=True, check=True)
    print("ready", flush=True)
    under_way = deque()
    while True:
        wait = max(under_way[0][0] - time.monotonic(), 0) if under_way else None
        for tap in select.select([near, far], [], [], wait)[0]:
            under_way.append((time.monotonic() + seconds, far if tap == near else near, os.read(tap, 70_000)))
        while under_way and under_way[0][0] <= time.monotonic():
            os.write(*under_way.popleft()[1:])


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) / 1000)
