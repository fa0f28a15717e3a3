"""A backup is one zip file: a snapshot of the database, and the models. It holds no secret."""

import re
import shutil
import sqlite3
import zipfile
import zlib
from contextlib import closing
from pathlib import Path
from typing import IO

from ..drivers.durable import replacing
from ..drivers.errors import ConfigError, InputError, ModelError
from .control import ask_daemon, sole_use
from .datadir import scratch_folder
from .learning import registry
from .store import counters, flips, recovery
from .store.database import FILE_NAME, connect, make_data_dir, open_store, transaction, write_note

MARK = b"pondpower backup 1"
_MEMBER = re.compile(rf"{FILE_NAME}|{registry.FOLDER}/({registry.HISTORY}|\w+\.model)")


def back_up(data_dir: Path, out: IO[bytes]) -> None:
    ask_daemon(data_dir, flush=True)
    with (
        open_store(data_dir) as db,
        scratch_folder(data_dir, "backup") as scratch,
        zipfile.ZipFile(out, "w", strict_timestamps=False) as archive,
    ):
        snapshot = scratch / FILE_NAME
        with closing(sqlite3.connect(snapshot)) as copy:
            copy.execute("PRAGMA synchronous = OFF")
            db.backup(copy)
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
            _prepare(staged, _highest_flip_id(data_dir))
        except (zipfile.BadZipFile, zlib.error, EOFError, sqlite3.Error, ModelError) as error:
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


def _prepare(staged: Path, highest_flip_id: int) -> None:
    registry.history(staged)
    with closing(connect(staged / FILE_NAME)) as db:
        if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise sqlite3.DatabaseError("its database is damaged")
        with transaction(db):
            counters.start_again(db)
            write_note(db, flips.ID_FLOOR, highest_flip_id)


def _highest_flip_id(data_dir: Path) -> int:
    if not (data_dir / FILE_NAME).exists():
        return 0
    try:
        with closing(connect(data_dir / FILE_NAME)) as db:
            return flips.highest_live_id(db)
    except (sqlite3.Error, ConfigError):  # damaged or too new: often the reason for the restore
        return 0
