"""What happens to a damaged database: a copy is set aside, and what can still be read takes its place."""

from pathlib import Path

from ...drivers.errors import StoreError
from ..datadir import has_room, scratch_folder
from .database import FILE_NAME, write_lock
from .replacement import copy_files, keep, replace_database, size_on_disk
from .salvage import copy_readable

DAMAGED = "damaged"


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
