"""Looks through the whole database for damage. The daemon runs this file as a process of its own."""

import os
import sqlite3
import sys
import zlib
from contextlib import closing
from pathlib import Path

from .database import Database, connect_read_only, is_damage

DAMAGED_STATUS = 65  # EX_DATAERR
BLOCKS_AT_ONCE = 50


def is_sound(db: Database) -> bool:
    try:
        if db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            return False
        query, last_id = "SELECT id, data FROM blocks WHERE id > ? AND count ORDER BY id LIMIT ?", 0
        while rows := db.execute(query, (last_id, BLOCKS_AT_ONCE)).fetchall():
            if not all(is_whole_block(data) for _, data in rows):
                return False
            last_id = rows[-1][0]
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
        return False
    return True


def is_whole_block(data: bytes) -> bool:
    """SQLite checks how its pages are linked, but not what is in them. zlib has a checksum."""
    try:
        zlib.decompress(data)
    except (zlib.error, TypeError):
        return False
    return True


if __name__ == "__main__":
    os.nice(19)
    with closing(connect_read_only(Path(sys.argv[1]))) as database:
        sys.exit(0 if is_sound(database) else DAMAGED_STATUS)
