"""Opening the SQLite file, its format version, and transactions."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from ...drivers.errors import ConfigError, StoreError
from ..datadir import lock_within

DatabaseError = sqlite3.Error

FILE_NAME = "pondpower.db"
SCHEMAS = ("schema.sql", "schema_2.sql")  # the first format, and what each later one adds
FORMAT = len(SCHEMAS)
PAGE_BYTES = 1024  # a commit rewrites whole pages, so small ones spare the SD card
BUSY_S = 30.0
IF_DAMAGED = "The daemon rescues what it can by itself, or you can use `pondpower restore`"
VANISHED = "vanished_s"  # the note that says when the database was found empty or missing

T = TypeVar("T")


class Database(sqlite3.Connection):
    path: Path
    busy_s = BUSY_S
    read_only = False
    met_damage = False  # in a block of samples, which SQLite does not notice


class Busy(sqlite3.OperationalError):
    sqlite_errorcode = sqlite3.SQLITE_BUSY


class Damaged(sqlite3.DatabaseError):
    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


def schema(after_format: int = 0) -> str:
    return "".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in SCHEMAS[after_format:])


def upgrade(db: Database) -> None:
    """Bring an older format up to date, inside the first transaction that needs it.

    Until then it is read as it is. So it opens on a full disk, and an install that fails can go back a version.
    """
    if (version := _format(db)) < FORMAT:
        for statement in schema(version).split(";\n"):  # `executescript` would end the transaction
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {FORMAT}")


def has_hindsight(db: Database) -> bool:
    return _format(db) >= 2


def connect(path: Path, busy_s: float = BUSY_S) -> Database:
    """Open the database, making it if it is new."""
    db = sqlite3.connect(path, timeout=busy_s, isolation_level=None, check_same_thread=False, factory=Database)
    db.path, db.busy_s = path, busy_s
    with _closed_on_error(db):
        version = _format(db)
        db.executescript("PRAGMA synchronous = FULL; PRAGMA cache_size = -500; PRAGMA journal_size_limit = 4000000")
        if not version:
            _create(db)
    if not _marker(db).exists():
        with suppress(OSError):
            _marker(db).touch()
    return db


def connect_if_only_to_read(path: Path) -> Database:
    """Like `connect`, but on a full or read-only disk it opens the database for reading."""
    try:
        return connect(path)
    except sqlite3.Error as error:
        if not is_about_the_disk(error) or not (path.exists() and path.stat().st_size):
            raise
    # SQLite cannot make the shared index of its log, so no other process has the database open either.
    has_log = log_path(path).exists() and log_path(path).stat().st_size
    db = connect_read_only(path, "vfs=unix-none" if has_log else "immutable=1")
    with _closed_on_error(db):
        db.execute("PRAGMA locking_mode = EXCLUSIVE")  # which keeps that index in memory
        _format(db)
    return db


def connect_read_only(path: Path, *parameters: str) -> Database:
    uri = f"{path.absolute().as_uri()}?{'&'.join(['mode=ro', *parameters])}"
    db = sqlite3.connect(uri, timeout=BUSY_S, isolation_level=None, check_same_thread=False, factory=Database, uri=True)
    db.path, db.read_only = path, True
    return db


@contextmanager
def open_database(data_dir: Path) -> Iterator[Database]:
    """The database in `data_dir`, for one job. SQLite's errors leave as StoreError."""
    with store_errors(data_dir), closing(connect_if_only_to_read(data_dir / FILE_NAME)) as db:
        yield db


@contextmanager
def store_errors(data_dir: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise StoreError(f"{data_dir / FILE_NAME}: {error}{f'. {IF_DAMAGED}' if is_damage(error) else ''}") from error


def log_path(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


def is_damage(error: BaseException) -> bool:
    return _primary_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_about_the_disk(error: BaseException) -> bool:
    codes = sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY
    return _primary_code(error) in codes


def is_full_or_busy(error: BaseException) -> bool:
    return _primary_code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_BUSY)


@contextmanager
def write_lock(path: Path, wait_s: float = BUSY_S) -> Iterator[None]:
    """Whoever changes the database holds this, so a restore can keep every other writer out.

    It also covers the checkpoint that follows a commit, which SQLite's own lock does not. Before version 3.51.3, a
    write during a checkpoint could be lost: the "WAL-reset bug".
    """
    with ExitStack() as stack:
        try:
            handle = os.open(f"{path}-lock", os.O_RDONLY | os.O_CREAT, 0o644)
        except OSError as error:
            raise sqlite3.OperationalError(error.strerror) from error
        stack.callback(os.close, handle)
        if not lock_within(handle, wait_s):
            raise Busy("it is locked by a long import or a restore")
        yield


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    """All or nothing, and on disk when the outermost one ends."""
    if db.in_transaction:
        yield
        return
    if db.read_only:
        raise sqlite3.OperationalError("the disk is full or read-only")
    with write_lock(db.path, db.busy_s):
        db.execute("BEGIN IMMEDIATE")
        with db:
            yield


def read_note(db: Database, key: str, shape: type[T]) -> T | None:
    """A damaged note counts as none, so that it cannot stop the next one from being written."""
    row = db.execute("SELECT CAST(value AS BLOB) FROM notes WHERE key = ?", (key,)).fetchone()
    try:
        return msgspec.convert(json.loads(row[0]), shape) if row else None
    except (ValueError, TypeError, msgspec.ValidationError):
        return None


def write_note(db: Database, key: str, value: object) -> None:
    text = json.dumps(value, separators=(",", ":"))
    with transaction(db):
        db.execute("INSERT INTO notes VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value", (key, text))


def _primary_code(error: BaseException) -> int:
    cause = error.__cause__ if isinstance(error, StoreError) else error
    return getattr(cause, "sqlite_errorcode", 0) & 0xFF


@contextmanager
def _closed_on_error(db: Database) -> Iterator[None]:
    try:
        yield
    except BaseException:
        db.close()
        raise


def _format(db: Database) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT:
        raise ConfigError(f"{db.path} has format {version}, from a newer pondpower. Upgrade to open it")
    return version


def _marker(db: Database) -> Path:
    """An empty file that says that there has been a database."""
    return db.path.with_name(f"{db.path.name}-made")


def _create(db: Database) -> None:
    with write_lock(db.path):
        if _format(db):  # the daemon and the page start together, and one of them wins
            return
        if db.execute("SELECT 1 FROM sqlite_master").fetchall():
            raise Damaged("it has tables, but no format number")
        note = f"INSERT INTO notes VALUES ('{VANISHED}', '{time.time()}');" if _marker(db).exists() else ""
        db.executescript(
            f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA journal_mode = WAL;"
            f"BEGIN IMMEDIATE; {schema()}; {note} PRAGMA user_version = {FORMAT}; COMMIT"
        )
