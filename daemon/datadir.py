"""The folder that all of pondpower's processes share, and the locks by which they keep out of each other's way."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..drivers.errors import ConfigError, PondpowerError

SPARE_BYTES = 256 * 1024


def make_data_dir(data_dir: Path) -> None:
    try:
        data_dir.mkdir(0o750, parents=True, exist_ok=True)
        next(data_dir.iterdir(), None)
    except OSError as error:
        raise ConfigError(f"`data_dir` {data_dir}: {error.strerror}. Use sudo, or a folder of your own") from error


@contextmanager
def sole_use(folder: Path, refusal: str, wait_s: float = 0) -> Iterator[None]:
    """Hold a folder against other processes. The kernel lets go when this one dies."""
    with folder_handle(folder) as handle:
        if not lock_within(handle, wait_s + 0.2):  # it may only have been `is_held` looking
            raise PondpowerError(refusal)
        yield


def lock_within(handle: int, wait_s: float) -> bool:
    deadline_s = time.monotonic() + wait_s
    while not _lock(handle, fcntl.LOCK_EX):
        if time.monotonic() > deadline_s:
            return False
        time.sleep(0.005)
    return True


def is_held(folder: Path) -> bool:
    with suppress(OSError), folder_handle(folder) as handle:
        return not _lock(handle, fcntl.LOCK_SH)
    return False


def job_folder(data_dir: Path, job: str) -> Path:
    """The folder that a kind of long job holds while it runs."""
    make_data_dir(data_dir)
    (folder := data_dir / f".{job}").mkdir(exist_ok=True)
    return folder


@contextmanager
def scratch_folder(data_dir: Path, job: str) -> Iterator[Path]:
    """Room for a long job's files, since /tmp may be held in memory. Only one job of a kind can have it."""
    held = job_folder(data_dir, job)
    with sole_use(held, f"another {job} is running, or a restore. Try again when it has finished"):
        folder = held / "files"
        shutil.rmtree(folder, ignore_errors=True)  # what a power cut left
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def has_room(folder: Path, size_bytes: float) -> bool:
    return os.access(folder, os.W_OK) and shutil.disk_usage(folder).free > size_bytes + SPARE_BYTES


@contextmanager
def folder_handle(folder: Path) -> Iterator[int]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        yield handle
    finally:
        os.close(handle)


def _lock(handle: int, how: int) -> bool:
    try:
        fcntl.flock(handle, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
