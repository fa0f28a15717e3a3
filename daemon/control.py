"""How other processes meet the running daemon: a lock on `data_dir`, and a socket in it."""

import fcntl
import json
import os
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..drivers.errors import PondpowerError
from ..drivers.reading import MILLI

SOCKET_NAME = "daemon.sock"
WAIT_S = 10.0

Status = dict[str, Any]


@contextmanager
def sole_use(folder: Path, refusal: str) -> Iterator[None]:
    """Hold a folder against other processes. The kernel lets go when this one dies."""
    with _opened(folder) as handle:
        if not _lock(handle, fcntl.LOCK_EX):
            time.sleep(0.2)  # it may only have been `is_held` looking
            if not _lock(handle, fcntl.LOCK_EX):
                raise PondpowerError(refusal)
        yield


def is_held(folder: Path) -> bool:
    with suppress(OSError), _opened(folder) as handle:
        return not _lock(handle, fcntl.LOCK_SH)
    return False


def ask_daemon(data_dir: Path, flush: bool = False) -> Status | None:
    """The running daemon's status, or None if there is none.

    With `flush` it first stores the samples that it holds, and takes up new labels and a new model.
    """
    try:
        with _opened(data_dir) as folder, socket.socket(socket.AF_UNIX) as line:
            line.settimeout(WAIT_S)
            line.connect(_address(data_dir, folder))
            line.sendall(b"F" if flush else b"S")
            with line.makefile("rb") as reply:
                status: Status = json.load(reply)
    except (OSError, ValueError):
        return None
    return status


def catch_up(data_dir: Path) -> int:
    """Have the daemon store what it holds. Returns the time in milliseconds, on a simulation's clock if it has one."""
    status = ask_daemon(data_dir, flush=True)
    return round(float(status["now"] if status else time.time()) * MILLI)


def answer_questions(data_dir: Path, status: Callable[[], Status], flush: Callable[[], object]) -> None:
    """Serve `ask_daemon` from threads that end with the process."""
    (data_dir / SOCKET_NAME).unlink(missing_ok=True)
    with _opened(data_dir) as folder:
        listener = socket.create_server(_address(data_dir, folder), family=socket.AF_UNIX)

    def serve() -> None:
        while True:
            with suppress(OSError), listener.accept()[0] as line:
                line.settimeout(WAIT_S)
                if line.recv(1) == b"F":
                    flush()
                line.sendall(json.dumps(status()).encode())

    for _ in range(2):  # so that a flush that waits for the disk does not hold up a status
        threading.Thread(target=serve, name="questions", daemon=True).start()


def _lock(handle: int, how: int) -> bool:
    try:
        fcntl.flock(handle, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _address(data_dir: Path, folder: int) -> str:
    """A socket's path may have only about a hundred bytes, which a deep `data_dir` exceeds."""
    return f"/proc/self/fd/{folder}/{SOCKET_NAME}" if sys.platform == "linux" else str(data_dir / SOCKET_NAME)


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        yield handle
    finally:
        os.close(handle)
