"""Putting another database in the place of the live one, while other processes have it open."""

import errno
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from ...drivers.durable import replacing, sync
from .database import BUSY_S, FILE_NAME, PAGE_BYTES, connect_read_only, is_damage, log_path

CHUNK_BYTES = 4096


def size_on_disk(data_dir: Path) -> int:
    return sum(path.stat().st_size for path in _files(data_dir))


def copy_files(data_dir: Path, folder: Path) -> Path:
    """Copy the database byte for byte, with zeros for what the card cannot read. Returns the copy.

    This process must not have the database open, since closing a file drops SQLite's locks on it.
    """
    folder.mkdir(exist_ok=True)
    for path in _files(data_dir):
        try:
            source = path.open("rb", buffering=0)
        except FileNotFoundError:  # the log goes when its last reader does
            continue
        with source, replacing(folder / path.name) as scratch, scratch.open("wb") as copy:
            for offset in range(0, os.fstat(source.fileno()).st_size, CHUNK_BYTES):
                try:
                    copy.write(os.pread(source.fileno(), CHUNK_BYTES, offset))
                except OSError as error:
                    if error.errno != errno.EIO:
                        raise
                    copy.write(bytes(CHUNK_BYTES))
    return folder / FILE_NAME


def keep(folder: Path, data_dir: Path, why: str) -> Path:
    """Move a folder of copies into `data_dir`, under a name that says why and when."""
    kept = folder.rename(data_dir / f"{why}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")
    sync(data_dir)
    return kept


def replace_database(data_dir: Path, new: Path) -> None:
    """In one transaction, so a power cut leaves the old or the new. The caller holds the write lock."""
    live = data_dir / FILE_NAME
    if not _overwrite(live, new):  # then nobody has it open
        for suffix in ("-wal", "-shm"):
            Path(f"{live}{suffix}").unlink(missing_ok=True)
        with replacing(live) as scratch:
            new.replace(scratch)


def _overwrite(live: Path, new: Path) -> bool:
    """False if the file's header is not that of a database of ours."""
    try:
        with closing(connect_read_only(new)) as source, closing(sqlite3.connect(live, BUSY_S)) as target:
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
