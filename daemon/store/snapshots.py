"""Whole copies of the database, for a backup and for putting one back."""

import sqlite3
from contextlib import closing
from pathlib import Path

from . import counters, flips
from .database import Database, connect, transaction, write_note


def take(db: Database, path: Path) -> None:
    with closing(sqlite3.connect(path)) as copy:
        copy.execute("PRAGMA synchronous = OFF")
        db.backup(copy)


def prepare_for_use(path: Path, highest_flip_id: int) -> None:
    """Check a snapshot, and see that subscribers meet no flip id twice and no counter that fell."""
    with closing(connect(path)) as db:
        if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise sqlite3.DatabaseError("its database is damaged")
        with transaction(db):
            counters.start_again(db)
            write_note(db, flips.ID_FLOOR, highest_flip_id)
