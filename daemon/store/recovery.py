"""What happens to a damaged database: it is set aside, and what can still be read is copied out."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from .database import FILE_NAME, Database, connect, transaction

DAMAGED = "damaged"
TABLES = ("flips", "labels", "stretches", "notes", "spans", "summaries", "blocks")  # the most precious first


def set_aside(data_dir: Path, why: str) -> Path:
    """Move the database and its log into a new folder of their own."""
    folder = data_dir / f"{why}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    folder.mkdir()
    for path in sorted(data_dir.glob(f"{FILE_NAME}*"), reverse=True):
        path.rename(folder / path.name)
    return folder


def damaged_folders(data_dir: Path) -> list[Path]:
    return sorted(data_dir.glob(f"{DAMAGED}-*"))


def start_afresh(data_dir: Path) -> Path:
    """Returns where the damaged file now is."""
    folder = set_aside(data_dir, DAMAGED)
    damaged = sqlite3.connect(f"{(folder / FILE_NAME).absolute().as_uri()}?mode=ro", uri=True)
    with closing(damaged), closing(connect(data_dir / FILE_NAME)) as fresh:
        for table in TABLES:
            marks = ", ".join("?" for _ in fresh.execute(f"PRAGMA table_info({table})"))
            with transaction(fresh):
                fresh.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", _readable(damaged, table))
    return folder


def _readable(db: Database, table: str) -> Iterator[tuple[object, ...]]:
    """Rows from the start up to the damage, then from the end back to it."""
    key = "width_ms {0}, start_ms {0}" if table == "summaries" else "rowid {0}"
    for direction in ("ASC", "DESC"):
        with suppress(sqlite3.DatabaseError):
            yield from db.execute(f"SELECT * FROM {table} ORDER BY {key.format(direction)}")
            return
