"""This program connects its stdin and stdout to a Unix socket, until either side closes."""

import os
import socket
import sys
import threading

CHUNK = 2**16


def _main(path: str) -> None:
    if sys.platform == "win32":
        sys.exit("There are no Unix sockets here.")
    with socket.socket(socket.AF_UNIX) as kernel:
        kernel.connect(path)

        def forward() -> None:
            while data := os.read(0, CHUNK):
                kernel.sendall(data)
            kernel.shutdown(socket.SHUT_WR)

        threading.Thread(target=forward, daemon=True).start()
        while data := kernel.recv(CHUNK):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _main(sys.argv[1])
