"""A backup is one zip file: a snapshot of the database, and the models. It holds no secret."""

import re
import shutil
import zipfile
import zlib
from contextlib import closing
from pathlib import Path
from typing import IO

from ..drivers.durable import replacing
from ..drivers.errors import ConfigError, InputError, ModelError
from .access import open_store
from .datadir import make_data_dir, scratch_folder, sole_use
from .learning import registry
from .store import flips, recovery, snapshots
from .store.database import FILE_NAME, DatabaseError, connect

MARK = b"pondpower backup 1"
_MEMBER = re.compile(rf"{FILE_NAME}|{registry.FOLDER}/({registry.HISTORY}|\w+\.model)")


def back_up(data_dir: Path, out: IO[bytes]) -> None:
    with (
        open_store(data_dir) as db,
        scratch_folder(data_dir, "backup") as scratch,
        zipfile.ZipFile(out, "w", strict_timestamps=False) as archive,
    ):
        snapshot = scratch / FILE_NAME
        snapshots.take(db, snapshot)
        archive.comment = MARK
        archive.write(snapshot, FILE_NAME)
        # The history first: whatever it names is already on disk.
        for pattern in (registry.HISTORY, "*.model"):
            for path in (data_dir / registry.FOLDER).glob(pattern):
                archive.write(path, path.relative_to(data_dir))


def restore_backup(data_dir: Path, source: IO[bytes]) -> Path | None:
    """Check all of a backup, then put it in place. Returns the folder that now holds what was there."""
    make_data_dir(data_dir)
    with (
        sole_use(data_dir, "the daemon is running. Stop it first: sudo systemctl stop pondpower"),
        scratch_folder(data_dir, "restore") as staged,
    ):
        try:
            _unpack(source, staged)
            registry.history(staged)
            snapshots.prepare_for_use(staged / FILE_NAME, _highest_flip_id(data_dir))
        except (zipfile.BadZipFile, zlib.error, EOFError, DatabaseError, ModelError) as error:
            raise InputError(f"not a whole pondpower backup ({error}). Nothing was changed") from error
        earlier = None
        if (data_dir / FILE_NAME).exists() or (data_dir / registry.FOLDER).exists():
            earlier = recovery.set_aside(data_dir, "before-restore")
            if (data_dir / registry.FOLDER).exists():
                (data_dir / registry.FOLDER).rename(earlier / registry.FOLDER)
        for path in [*staged.glob(f"{registry.FOLDER}/*"), staged / FILE_NAME]:
            target = data_dir / path.relative_to(staged)
            target.parent.mkdir(exist_ok=True)
            with replacing(target) as scratch:
                path.replace(scratch)
    return earlier


def _unpack(source: IO[bytes], folder: Path) -> None:
    with zipfile.ZipFile(source) as archive:
        members = [member for member in archive.infolist() if _MEMBER.fullmatch(member.filename)]
        if archive.comment != MARK or FILE_NAME not in archive.namelist():
            raise zipfile.BadZipFile("another kind of zip file, or one from a newer version")
        needed = sum(member.file_size for member in members)
        if needed > shutil.disk_usage(folder).free:
            raise InputError(f"the backup needs {needed / 1e6:.0f} MB, which the disk does not have")
        archive.extractall(folder, members)


def _highest_flip_id(data_dir: Path) -> int:
    if not (data_dir / FILE_NAME).exists():
        return 0
    try:
        with closing(connect(data_dir / FILE_NAME)) as db:
            return flips.highest_live_id(db)
    except (DatabaseError, ConfigError):  # damaged or too new: often the reason for the restore
        return 0
