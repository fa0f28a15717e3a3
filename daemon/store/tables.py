"""What a row of each table looks like. SQLite checks how its pages are linked, but not what is in them."""

import json
import sqlite3
import zlib
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from typing import Any, NamedTuple

from .database import schema

_TYPES = {"INTEGER": (int,), "REAL": (int, float), "TEXT": (str,), "BLOB": (bytes,)}


class Table(NamedTuple):
    name: str
    columns: list[str]
    types: list[tuple[type, ...]]

    def fits(self, row: Sequence[Any]) -> bool:
        if len(row) != len(self.types) or not all(map(isinstance, row, self.types)):
            return False
        states = range(3 if self.name == "stretches" else 2)  # only a label can say `stopped`
        if "state" in self.columns and row[self.columns.index("state")] not in states:
            return False
        try:
            if self.name == "notes":
                json.loads(row[-1])
            elif self.name == "blocks" and row[-1]:
                zlib.decompress(row[-1])  # which has a checksum
        except (ValueError, zlib.error):
            return False
        return True


@cache
def tables() -> list[Table]:
    """No row fits two of them."""
    found = []
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(schema())
        for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            columns = db.execute('SELECT name, type, "notnull" OR pk FROM pragma_table_info(?)', (name,)).fetchall()
            types = [_TYPES[kind] + (() if required else (type(None),)) for _, kind, required in columns]
            found.append(Table(name, [column for column, _, _ in columns], types))
    return found
