"""Opening the SQLite file, its format version, and transactions."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ...drivers.errors import ConfigError, StoreError

Database = sqlite3.Connection
DatabaseError = sqlite3.Error

FILE_NAME = "pondpower.db"
FORMAT = 1
PAGE_BYTES = 1024  # a commit rewrites whole pages, so small ones spare the SD card
BUSY_S = 30.0


def connect(path: Path, busy_s: float = BUSY_S) -> Database:
    """Open the database, making it if it is new."""
    db = sqlite3.connect(path, timeout=busy_s, isolation_level=None, check_same_thread=False)
    try:
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT:
            raise ConfigError(f"{path} has format {version}, from a newer pondpower. Upgrade to open it")
        db.executescript("PRAGMA synchronous = FULL; PRAGMA cache_size = -500; PRAGMA journal_size_limit = 4000000")
        if not version:
            _create(db)
    except BaseException:
        db.close()
        raise
    return db


@contextmanager
def open_database(data_dir: Path) -> Iterator[Database]:
    """The database in `data_dir`, for one job. SQLite's errors leave as StoreError."""
    try:
        with closing(connect(data_dir / FILE_NAME)) as db:
            yield db
    except sqlite3.Error as error:
        raise StoreError(f"{data_dir / FILE_NAME}: {error}") from error


def is_damage(error: BaseException) -> bool:
    return _primary_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_full_or_busy(error: BaseException) -> bool:
    return _primary_code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_BUSY)


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    """All or nothing, and on disk when the outermost one ends."""
    if db.in_transaction:
        yield
        return
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def read_note(db: Database, key: str) -> Any:
    row = db.execute("SELECT value FROM notes WHERE key = ?", (key,)).fetchone()
    return json.loads(row[0]) if row else None


def write_note(db: Database, key: str, value: object) -> None:
    text = json.dumps(value, separators=(",", ":"))
    db.execute("INSERT INTO notes VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value", (key, text))


def _primary_code(error: BaseException) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _create(db: Database) -> None:
    schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
    try:
        db.executescript(
            f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA journal_mode = WAL;"
            f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {FORMAT}; COMMIT"
        )
    except sqlite3.OperationalError:  # the daemon and the page start together, and one of them wins
        db.rollback()
        if not db.execute("PRAGMA user_version").fetchone()[0]:
            raise
