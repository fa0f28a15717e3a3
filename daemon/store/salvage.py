"""Copying every row that can still be read out of a damaged database."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from . import rebuild, summaries
from .database import PAGE_BYTES, Database, connect, connect_read_only, log_path, transaction
from .integrity import is_whole_block
from .units import MAX_INTEGER, to_ms

Row = tuple[Any, ...]

TABLES = ("flips", "labels", "stretches", "notes", "spans", "blocks")
ROWS_AT_ONCE = 100
# How far from each end of a damaged part to try again: every key at first, and then 5% further each time.
DISTANCES = sorted({int(1.05**power) for power in range(880)})


def copy_readable(damaged: Path, target: Path) -> int:
    """Make a sound database at `target`, and leave `damaged` as it is. Returns how many rows it has."""
    connect(target).close()
    with closing(_open(damaged, empty=target)) as old, closing(connect(target)) as new:
        new.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        with transaction(new):
            for table in TABLES:
                rows = _readable(old, table, "rowid")
                _insert(new, table, filter(_has_samples_whole, rows) if table == "blocks" else rows)
            for width_s in summaries.WIDTHS_S:
                _insert(new, "summaries", _readable(old, "summaries", "start_ms", f"width_ms = {to_ms(width_s)}"))
            copied = new.total_changes
            rebuild.lost_summaries(new)
            rebuild.lost_spans(new)
        new.execute("PRAGMA journal_mode = WAL")
    return copied


def _open(damaged: Path, empty: Path) -> Database:
    """If the header or the list of tables is gone, those of an empty database stand in. They are the same in all."""
    with suppress(sqlite3.Error, UnicodeError), closing(_open_leniently(damaged)) as db:
        if all(db.execute(f"SELECT * FROM {table} LIMIT 0") for table in (*TABLES, "summaries")):
            return _open_leniently(damaged)
    mended = Path(shutil.copy(damaged, empty.with_name("mended.db")))
    if log_path(damaged).exists():
        shutil.copy(log_path(damaged), log_path(mended))
    with closing(connect(empty)) as db:
        roots = {page for (page,) in db.execute("SELECT rootpage FROM sqlite_master")}
    pages = bytearray(empty.read_bytes())
    pages[28:32] = bytes(4)  # the number of pages, which SQLite then takes from the file's size
    with mended.open("r+b") as file:
        for start in range(0, len(pages), PAGE_BYTES):
            if start // PAGE_BYTES + 1 not in roots:
                file.seek(start)
                file.write(pages[start : start + PAGE_BYTES])
    return _open_leniently(mended)


def _open_leniently(path: Path) -> Database:
    db = connect_read_only(path)
    db.execute("PRAGMA writable_schema = ON")  # or a file that was cut short cannot be opened
    return db


def _insert(db: Database, table: str, rows: Iterator[Row]) -> None:
    """Damage can leave a value of the wrong type, which SQLite would store as it is."""
    types = [kind.lower() for _, _, kind, *_ in db.execute(f"PRAGMA table_info({table})")]
    marks = [f"?{number}" for number in range(1, len(types) + 1)]
    checks = [f"typeof({mark}) IN ('{kind}', 'null')" for mark, kind in zip(marks, types, strict=True)]
    db.executemany(f"INSERT OR IGNORE INTO {table} SELECT {', '.join(marks)} WHERE {' AND '.join(checks)}", rows)


def _has_samples_whole(block: Row) -> bool:
    return block[-1] == b"" or is_whole_block(block[-1])


def _readable(db: Database, table: str, key: str, condition: str = "1") -> Iterator[Row]:
    """Read inwards from both ends of the table, and wherever that is stopped, search for the next rows beyond."""
    select = f"SELECT {key}, * FROM {table} WHERE {condition} AND {key} BETWEEN ? AND ? ORDER BY {key}"
    unread = [(-MAX_INTEGER, MAX_INTEGER)]
    while unread:
        low, high = unread.pop()
        for start, step in _starts(low, high):
            last = None
            for last, *row in _walk(db, select, start, high if step > 0 else low, step):  # noqa: B007
                yield tuple(row)
            if last is not None:
                unread += [(low, min(start, last) - 1), (max(start, last) + 1, high)]
                break


def _starts(low: int, high: int) -> Iterator[tuple[int, int]]:
    """Keys to start from, each with the direction to go in."""
    for distance in (0, *DISTANCES):
        if distance > high - low:
            return
        yield from ((low + distance, 1), (high - distance, -1))


def _walk(db: Database, select: str, start: int, end: int, step: int) -> Iterator[Row]:
    """The rows from `start` towards `end`, as far as the first that cannot be read."""
    for limit in (ROWS_AT_ONCE, 1):
        query = f"{select} {'ASC' if step > 0 else 'DESC'} LIMIT {limit}"
        with suppress(sqlite3.Error):
            while (end - start) * step >= 0 and (rows := db.execute(query, sorted((start, end))).fetchall()):
                for row in rows:
                    if not (isinstance(row[0], int) and min(start, end) <= row[0] <= max(start, end)):
                        return
                    yield row
                    start = row[0] + step
