"""Replace a file so that a power cut leaves the old one or the new one, whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, mode: int = 0o644) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` if the block ends without an error."""
    scratch = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        scratch.touch(mode, exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    try:
        yield scratch
        sync(scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
    sync(path.parent)


def write_durably(path: Path, data: bytes, mode: int = 0o644) -> None:
    with replacing(path, mode) as scratch:
        scratch.write_bytes(data)


def sync(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
