"""Putting another database in the place of the live one, while other processes have it open."""

import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from ...drivers.durable import replacing, sync
from .database import BUSY_S, FILE_NAME, PAGE_BYTES, connect_read_only, is_damage, log_path
from .integrity import has_sound_header

CHUNK_BYTES = 4096


def size_on_disk(data_dir: Path) -> int:
    return sum(path.stat().st_size for path in _files(data_dir))


def copy_files(data_dir: Path, folder: Path) -> Path:
    """Copy the database byte for byte, and return the copy.

    This process must not have the database open, since closing a file drops SQLite's locks on it.
    """
    folder.mkdir(exist_ok=True)
    for path in _files(data_dir):
        with suppress(FileNotFoundError):  # the log goes when its last reader does
            copy_what_is_left(path, folder / path.name)
    return folder / FILE_NAME


def copy_what_is_left(path: Path, target: Path) -> None:
    """With zeros for what the card cannot read."""
    with path.open("rb", buffering=0) as source, replacing(target) as scratch, scratch.open("wb") as copy:
        for offset in range(0, os.fstat(source.fileno()).st_size, CHUNK_BYTES):
            try:
                chunk = os.pread(source.fileno(), CHUNK_BYTES, offset)
            except OSError:
                chunk = bytes(CHUNK_BYTES)
            copy.write(chunk)


def keep(folder: Path, data_dir: Path, why: str) -> Path:
    """Move a folder of copies into `data_dir`, under a name that says why and when."""
    kept = folder.rename(data_dir / f"{why}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")
    sync(data_dir)
    return kept


def replace_database(data_dir: Path, new: Path) -> None:
    """In one transaction, so a power cut leaves the old or the new. The caller holds the write lock."""
    live = data_dir / FILE_NAME
    if (live.exists() and not has_sound_header(live)) or not _overwrite(live, new):  # then nobody can write to it
        for suffix in ("-wal", "-shm"):
            Path(f"{live}{suffix}").unlink(missing_ok=True)
        with replacing(live) as scratch:
            new.replace(scratch)
    sync(data_dir)  # a new file has a rollback journal, whose removal is the commit


def _overwrite(live: Path, new: Path) -> bool:
    """False if the file's header is not that of a database of ours."""
    try:
        with closing(connect_read_only(new)) as source, closing(sqlite3.connect(live, timeout=BUSY_S)) as target:
            target.execute("PRAGMA writable_schema = ON")  # or a file that was cut short cannot be opened
            target.execute("BEGIN IMMEDIATE").connection.rollback()  # `backup` would wait for ever for another program
            if live.stat().st_size and target.execute("PRAGMA page_size").fetchone() != (PAGE_BYTES,):
                return False
            source.backup(target)
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
        return False
    return True


def _files(data_dir: Path) -> list[Path]:
    """The log first: if it is checkpointed meanwhile, its copy still holds those pages."""
    return [path for path in (log_path(data_dir / FILE_NAME), data_dir / FILE_NAME) if path.exists()]
