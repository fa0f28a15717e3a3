"""The socket in `data_dir` over which other processes ask things of the running daemon."""

import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from pathlib import Path

import msgspec
from msgspec import Struct

from ..drivers.errors import PondpowerError
from .datadir import folder_handle, is_held
from .problems import DISMISSED, NOT_RAISED, STOPPED

SOCKET_NAME = "daemon.sock"
WAIT_S = 10.0


class Request(Enum):
    """What the daemon does before it answers with its status."""

    STATUS = b"S"  # nothing
    FLUSH = b"F"  # store the samples that it holds
    REFRESH = b"R"  # take up new labels and a new model
    CHECK = b"C"  # start to look through the database for damage
    DISMISS = b"D"  # clear the problem of a stopped pump


class LatestReading(Struct, kw_only=True):
    """The `reading` topic. A value that is not known is null, or Home Assistant would keep showing the last."""

    source: str = "unknown"
    timestamp: str | None = None
    voltage: float | None = None
    current: float | None = None
    power: float | None = None
    probability: float | None = None
    confidence: int | None = None


class DaemonStatus(LatestReading, kw_only=True):
    """The daemon's own account. The defaults describe one that is not running."""

    now: float | None = None  # on its clock, which a simulation or a recording sets
    since: str | None = None
    model: str | None = None
    sensor: str = "not read"
    broker: str = "not connected"
    truth: str | None = None  # "ok", or what is wrong with the truth topic, if there is one
    samples: int = 0
    dropped: int = 0
    samples_lost: int = 0
    uncommitted_s: int = 0
    writes_failing: bool = False  # so the newest readings are only in memory
    problems: dict[str, str] = {}
    stop_dismissed: bool = False  # the warning of a stopped pump, which has not been seen to run since
    to_grid_at: str | None = None
    lasts_the_night: bool = False


def ask_daemon(data_dir: Path, request: Request = Request.STATUS) -> DaemonStatus | None:
    """None if no daemon is running."""
    try:
        with folder_handle(data_dir) as folder, socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(WAIT_S)
            connection.connect(_address(data_dir, folder))
            connection.sendall(request.value)
            with connection.makefile("rb") as reply:
                return msgspec.json.decode(reply.read(), type=DaemonStatus)
    except (OSError, msgspec.DecodeError):
        return None


def why_no_answer(data_dir: Path) -> str:
    """For the owner, after `ask_daemon` gave None."""
    return "not answering" if is_held(data_dir) else "not running"


def dismiss_stop(data_dir: Path) -> str:
    """Returns what to tell the owner."""
    before = ask_daemon(data_dir)
    if not (before and ask_daemon(data_dir, Request.DISMISS)):
        raise PondpowerError(f"the daemon is {why_no_answer(data_dir)}, so nothing was dismissed")
    return DISMISSED if STOPPED in before.problems else NOT_RAISED


def serve_requests(data_dir: Path, answer: Callable[[Request], DaemonStatus]) -> None:
    """Serve `ask_daemon` from threads that end with the process."""
    (data_dir / SOCKET_NAME).unlink(missing_ok=True)
    with folder_handle(data_dir) as folder:
        listener = socket.create_server(_address(data_dir, folder), family=socket.AF_UNIX)

    def serve() -> None:
        while True:
            with suppress(OSError, ValueError), listener.accept()[0] as connection:
                connection.settimeout(WAIT_S)
                connection.sendall(msgspec.json.encode(answer(Request(connection.recv(1)))))

    for _ in range(2):  # so that a flush that waits for the disk does not hold up a status
        threading.Thread(target=serve, name="control", daemon=True).start()


def _address(data_dir: Path, folder: int) -> str:
    """A socket's path may have only about a hundred bytes, which a deep `data_dir` exceeds."""
    return f"/proc/self/fd/{folder}/{SOCKET_NAME}" if sys.platform == "linux" else str(data_dir / SOCKET_NAME)
