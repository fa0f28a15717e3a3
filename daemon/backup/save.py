"""Making a backup, even from a disk that is full, read-only or damaged."""

import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import msgspec

from ...drivers.errors import ModelError, StoreError
from ..access import open_store
from ..control import Request, ask_daemon
from ..datadir import has_room, scratch_folder
from ..learning import model_history
from ..store import snapshots
from ..store.database import FILE_NAME, is_damage, store_errors
from ..store.replacement import copy_files, size_on_disk
from . import archive

OTHER_FOLDERS = ("/var/tmp", "/tmp", "/dev/shm")  # the last is in memory, and works when the whole card does not


def save_backup(data_dir: Path, config_text: str | None, out: IO[bytes]) -> list[str]:
    """Returns what to tell the owner about anything that the backup lacks."""
    with _room(data_dir) as scratch, store_errors(data_dir):
        copy = _copy(data_dir, scratch)
        sound = snapshots.sound_version(copy)
        snapshots.add_drafts(sound, data_dir)
        with zipfile.ZipFile(out, "w", strict_timestamps=False) as backup:
            backup.comment = archive.FORMATS[-1]
            backup.write(sound, FILE_NAME)
            if config_text:
                backup.writestr(archive.CONFIG, config_text)
            lacks = _add_models(backup, data_dir)
    if sound != copy:
        ask_daemon(data_dir, Request.CHECK)
        lacks.append("The database is damaged, so the backup has only what could be read. Keep your earlier backups")
    if (status := ask_daemon(data_dir)) and status.writes_failing:
        lacks.append("The daemon cannot store its newest readings, so those are not in the backup")
    return lacks


def _add_models(backup: zipfile.ZipFile, data_dir: Path) -> list[str]:
    """The history first: whatever it names is already on disk. Returns what was left out."""
    lacks = []
    try:
        backup.writestr(archive.HISTORY, msgspec.json.encode(model_history.read_history(data_dir)))
    except ModelError:
        lacks.append(f"Left out {model_history.history_path(data_dir)}, which is damaged. After a restore, retrain")
    for path in (data_dir / model_history.FOLDER).glob("*.model"):
        try:
            model = path.read_bytes()
        except OSError as error:
            lacks.append(f"Left out {path}: {error.strerror}")
        else:
            backup.writestr(f"{model_history.FOLDER}/{path.name}", model)
    return lacks


def _copy(data_dir: Path, scratch: Path) -> Path:
    try:
        with open_store(data_dir) as db:
            snapshots.take(db, scratch / FILE_NAME)
        return scratch / FILE_NAME
    except StoreError as error:
        if not is_damage(error):
            raise
    return copy_files(data_dir, scratch)


@contextmanager
def _room(data_dir: Path) -> Iterator[Path]:
    """A folder that can take a copy of the database, and a second in case that has to be rescued."""
    size = size_on_disk(data_dir)
    with ExitStack() as stack:
        own = [stack.enter_context(scratch_folder(data_dir, "backup"))] if has_room(data_dir, 0) else []
        folders = [*own, *map(Path, filter(None, [os.environ.get("TMPDIR"), *OTHER_FOLDERS]))]
        if not (roomy := [folder for copies in (2, 1) for folder in folders if has_room(folder, copies * size)]):
            raise StoreError(f"a backup needs {size / 1e6 + 1:.0f} MB of room. Name a folder that has it in TMPDIR")
        yield Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pondpower-", dir=roomy[0])))
