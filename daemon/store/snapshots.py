"""Private copies of the whole database, for a backup and for putting one back."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from ...drivers.errors import ConfigError, StoreError
from . import counters, drafts, flips
from .checkpoint import commit
from .database import VANISHED, Database, connect, is_damage, transaction, write_note
from .integrity import has_sound_header, is_sound
from .salvage import copy_readable


def take(db: Database, path: Path) -> None:
    with closing(sqlite3.connect(path)) as copy:
        copy.execute("PRAGMA synchronous = OFF")
        db.backup(copy)


def sound_version(path: Path) -> Path:
    """The copy itself or, if it is damaged, a new one beside it with all that can be read."""
    try:
        sound_header = has_sound_header(path)
        with closing(connect(path)) as db:
            if sound_header and is_sound(db):
                return path
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
    rescued = path.with_name("rescued.db")
    if not copy_readable(path, rescued):
        raise StoreError("nothing in the database can be read")
    return rescued


def add_drafts(path: Path, data_dir: Path) -> None:
    """On a failing disk, the newest samples could not be committed to the database itself."""
    with closing(connect(path)) as db:
        if batch := drafts.pending(db, data_dir):
            commit(db, batch)


def highest_flip_id(path: Path) -> int:
    """Zero if it is damaged or too new, which is often the reason for a restore."""
    with suppress(sqlite3.Error, ConfigError), closing(connect(path)) as db:
        return flips.highest_live_id(db)
    return 0


def prepare_for_use(path: Path, highest_flip_id: int, notes: dict[str, object]) -> None:
    """See that subscribers meet no flip id twice and no counter that fell."""
    with closing(connect(path)) as db, transaction(db):
        counters.start_again(db)
        db.execute("DELETE FROM notes WHERE key = ?", (VANISHED,))
        for key, value in {flips.ID_FLOOR: max(highest_flip_id, flips.highest_live_id(db)), **notes}.items():
            write_note(db, key, value)
