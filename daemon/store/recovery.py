"""What happens to a damaged database: a copy is set aside, and what can still be read takes its place."""

import time
from pathlib import Path

from ...drivers.durations import DAY_S
from ...drivers.errors import StoreError
from ..datadir import has_room, scratch_folder
from ..times import spoken
from .database import FILE_NAME, VANISHED, Database, read_note, write_lock
from .replacement import copy_files, keep, replace_database, size_on_disk
from .salvage import copy_readable

DAMAGED = "damaged"
REMINDER_S = 14 * DAY_S


def rescue(data_dir: Path) -> Path:
    """Returns the folder that holds the damaged file. This process must not have the database open."""
    with scratch_folder(data_dir, "rescue") as scratch, write_lock(data_dir / FILE_NAME):
        needed = 3 * size_on_disk(data_dir)  # the copy, the rescued rows, and those again in SQLite's log
        if not has_room(data_dir, needed):
            raise StoreError(f"its rescue needs {needed / 1e6 + 1:.0f} MB free on a disk that can be written")
        damaged = copy_files(data_dir, scratch / DAMAGED)
        copy_readable(damaged, scratch / FILE_NAME)
        kept = keep(damaged.parent, data_dir, DAMAGED)
        replace_database(data_dir, scratch / FILE_NAME)
    return kept


def damaged_folders(data_dir: Path) -> list[Path]:
    return sorted(data_dir.glob(f"{DAMAGED}-*"))


def loss(db: Database) -> str | None:
    """What to tell the owner, if some of the history may have gone."""
    if damaged := damaged_folders(db.path.parent):
        return f"a damaged database was set aside in {damaged[-1]}. Move it away to clear this"
    if (vanished_s := read_note(db, VANISHED, float)) and time.time() < vanished_s + REMINDER_S:
        return f"the database was empty or missing on {spoken(vanished_s)}, so a new one was started. Restore a backup"
    return None
