"""Opening the SQLite file, its format version, and transactions."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from ...drivers.errors import ConfigError, StoreError
from ..control import is_held

Database = sqlite3.Connection

FILE_NAME = "pondpower.db"
DRAFT_NAMES = (f"{FILE_NAME}-draft0", f"{FILE_NAME}-draft1")
FORMAT = 1
PAGE_BYTES = 1024  # a commit rewrites whole pages, so small ones spare the SD card
BUSY_S = 30.0
ALWAYS_MS = 2**62  # beyond any time, for open-ended ranges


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
def open_store(data_dir: Path) -> Iterator[Database]:
    """The database in `data_dir`, for one job. SQLite's errors leave as StoreError."""
    make_data_dir(data_dir)
    try:
        with closing(connect(data_dir / FILE_NAME)) as db:
            if any((data_dir / name).exists() for name in DRAFT_NAMES) and not is_held(data_dir):
                from .drafts import take_in  # which is built on this module

                with suppress(OSError, sqlite3.OperationalError):  # on a full disk they wait
                    take_in(db, data_dir)
            yield db
    except sqlite3.Error as error:
        raise StoreError(f"{data_dir / FILE_NAME}: {error}") from error


def make_data_dir(data_dir: Path) -> None:
    try:
        data_dir.mkdir(0o750, parents=True, exist_ok=True)
        next(data_dir.iterdir(), None)
    except OSError as error:
        raise ConfigError(f"`data_dir` {data_dir}: {error.strerror}. Use sudo, or a folder of your own") from error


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
