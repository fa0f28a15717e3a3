"""Putting a backup's data in place: all of it or none, with every other process kept out."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from ...drivers.durable import write_durably
from ...drivers.errors import InputError, StoreError
from ..datadir import has_room, make_data_dir, scratch_folder, sole_use
from ..learning import model_history, registry
from ..store import drafts, snapshots
from ..store.database import FILE_NAME, store_errors, write_lock
from ..store.replacement import copy_files, copy_what_is_left, keep, replace_database, size_on_disk
from .archive import HISTORY, data_members, not_a_backup

DAEMON_RUNS = "the daemon is running, or another restore. Stop the daemon first: sudo systemctl stop pondpower"


class Restored(NamedTuple):
    earlier: Path | None  # the folder that holds what was there
    whole: bool  # False if the backup was of a damaged database


def restore_data(data_dir: Path, backup: zipfile.ZipFile) -> Restored:
    models = data_dir / model_history.FOLDER
    with _alone(data_dir) as staged, store_errors(data_dir):
        database = _unpack(backup, data_dir, staged)
        whole, history = database.name == FILE_NAME, models / model_history.RESTORED.format(os.urandom(4).hex())
        floor = snapshots.highest_flip_id(data_dir / FILE_NAME) if (data_dir / FILE_NAME).exists() else 0
        snapshots.prepare_for_use(database, floor, {model_history.RESTORED_NOTE: history.name})
        with write_lock(data_dir / FILE_NAME):
            earlier = _keep_earlier(data_dir, staged / "earlier")
            wanted = {path.name: path for path in (staged / model_history.FOLDER).glob("*.model")}
            for name, path in wanted.items():
                write_durably(models / name, path.read_bytes())
            write_durably(history, (staged / HISTORY).read_bytes())
            replace_database(data_dir, database)  # from here on, the restore has happened
        drafts.discard(data_dir)
        model_history.finish_restore(data_dir)
        for path in models.glob("*.model"):
            if path.name not in wanted:
                path.unlink()
    return Restored(earlier, whole)


@contextmanager
def _alone(data_dir: Path) -> Iterator[Path]:
    """Keep out the daemon and every long job. Yields a scratch folder."""
    make_data_dir(data_dir)
    with (
        sole_use(data_dir, DAEMON_RUNS),
        scratch_folder(data_dir, "import"),
        scratch_folder(data_dir, "backup"),
        registry.holding(data_dir),
        scratch_folder(data_dir, registry.JOB),
        scratch_folder(data_dir, "restore") as staged,
    ):
        yield staged


def _unpack(backup: zipfile.ZipFile, data_dir: Path, folder: Path) -> Path:
    """Returns the database, checked."""
    members = data_members(backup)
    new, old = sum(member.file_size for member in members), size_on_disk(data_dir)
    needed = 2 * new + max(new, old)  # unpacked and in SQLite's log, beside the old one's copy and the file's growth
    if not has_room(data_dir, needed):
        raise InputError(f"the restore needs {needed / 1e6 + 1:.0f} MB free in {data_dir}. No data was changed")
    backup.extractall(folder, members)
    if not (folder / HISTORY).exists():
        (folder / model_history.FOLDER).mkdir(exist_ok=True)
        (folder / HISTORY).write_bytes(msgspec.json.encode(model_history.History()))
    try:
        return snapshots.sound_version(folder / FILE_NAME)
    except StoreError as error:
        raise not_a_backup(error) from error


def _keep_earlier(data_dir: Path, folder: Path) -> Path | None:
    """Copy what is about to be replaced, as a `data_dir` of its own."""
    others = [*(data_dir / model_history.FOLDER).iterdir(), *(data_dir / name for name in drafts.NAMES)]
    others = [path for path in others if path.is_file()]
    if not (others or size_on_disk(data_dir)):
        return None
    copy_files(data_dir, folder)
    (folder / model_history.FOLDER).mkdir()
    for path in others:
        copy_what_is_left(path, folder / path.relative_to(data_dir))
    return keep(folder, data_dir, "before-restore")
