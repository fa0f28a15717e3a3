"""Looks through the whole database for damage. The daemon runs this file as a process of its own."""

import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from .database import Database, connect_read_only, has_hindsight, is_about_the_disk, is_full_or_busy
from .tables import tables

DAMAGED_STATUS = 65  # EX_DATAERR


def has_sound_header(path: Path) -> bool:
    """SQLite takes a wrong version byte for an order not to write. Ask before this process opens the database."""
    with path.open("rb") as file:
        return max(file.read(20)[18:], default=0) <= 2


def is_sound(db: Database) -> bool:
    try:
        if db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            return False
        db.execute("SELECT by_owner FROM standing LIMIT 1").fetchall()
        return all(
            table.fits(row)
            for table in tables()
            if table.name != "hindsight" or has_hindsight(db)
            for row in db.execute(f"SELECT {', '.join(table.columns)} FROM {table.name}")
        )
    except UnicodeError:
        return False
    except sqlite3.Error as error:
        if is_about_the_disk(error) or is_full_or_busy(error):
            raise
        return False


if __name__ == "__main__":
    os.nice(19)
    if not has_sound_header(Path(sys.argv[1])):
        sys.exit(DAMAGED_STATUS)
    with closing(connect_read_only(Path(sys.argv[1]))) as database:
        sys.exit(0 if is_sound(database) else DAMAGED_STATUS)
