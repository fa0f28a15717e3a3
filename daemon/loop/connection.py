"""The writer's states, and every way from one to another.

Closed   -- opened ------------>  Open
any      -- an error ---------->  Failing   tried again after a pause; a damaged file is repaired first
Failing  -- a write has worked ->  Open
Open     -- closed ------------>  Closed
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ...drivers.errors import ConfigError, PondpowerError
from ..problems import CANNOT_STORE
from ..store import recovery
from ..store.database import FILE_NAME, Database, DatabaseError, connect, is_damage, is_full_or_busy

log = logging.getLogger(__name__)

DAMAGED = "the database is damaged"
BUSY_S = 1.0  # a long import holds the database; flips then go out from memory
RETRY_S = 5.0
RESCUE_EVERY_S = 600.0  # at most, since each one leaves a copy on a card that may be dying


@dataclass(frozen=True)
class Closed:
    db: None = None


@dataclass(frozen=True)
class Open:
    db: Database


@dataclass(frozen=True)
class Failing:
    db: Database | None  # a disk that cannot be written can often be read
    reason: str
    retry_s: float


class Connection:
    """Only the writer's thread changes the state. Any thread may read `failure`."""

    def __init__(self, data_dir: Path) -> None:
        self._data_dir = data_dir
        self._state: Closed | Open | Failing = Closed()
        self._rescue_s = 0.0
        self.damage: str | None = None  # that has been found, and not yet repaired

    @property
    def failure(self) -> str | None:
        state = self._state
        return state.reason if isinstance(state, Failing) else None

    @property
    def met_damage(self) -> bool:
        return bool(self._state.db and self._state.db.met_damage)

    @property
    def pausing(self) -> bool:
        return isinstance(self._state, Failing) and time.monotonic() < self._state.retry_s

    def open(self) -> Database:
        db = self._state.db or connect(self._data_dir / FILE_NAME, BUSY_S)
        self._state = replace(self._state, db=db) if isinstance(self._state, Failing) else Open(db)
        return db

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """No error gets out, whatever it is, since the writer's thread also sends the flips."""
        try:
            yield
        except Exception as error:
            self._fail(error)

    def repair(self) -> bool:
        """Replace a damaged database with what can be read of it. True if that was done just now."""
        if not self.damage or time.monotonic() < self._rescue_s:
            return False
        self._rescue_s = time.monotonic() + RESCUE_EVERY_S
        self.close()
        try:
            log.error("The damaged database is now in %s", recovery.rescue(self._data_dir))
        except (DatabaseError, OSError, PondpowerError) as error:
            self.damage = f"{DAMAGED}, and could not be repaired: {error}"
            log.error("Store: %s", self.damage)
            return False
        self.damage = None
        if isinstance(self._state, Failing):
            self._state = replace(self._state, retry_s=0)
        return True

    def wrote(self) -> None:
        if self.failure:
            log.info("The store works again")
            self._state = Open(self.open())

    def close(self) -> None:
        if self._state.db:
            self._state.db.close()
        self._state = replace(self._state, db=None) if isinstance(self._state, Failing) else Closed()

    def _fail(self, error: Exception) -> None:
        reason = f"{CANNOT_STORE}: {error}"
        if reason != self.failure:
            expected = isinstance(error, DatabaseError | OSError | ConfigError)
            log.warning("Store: %s. Sampling and MQTT go on", reason, exc_info=not expected)
        self._state = Failing(self._state.db, reason, time.monotonic() + RETRY_S)
        # On a full disk nobody could open the database again. Any other fault may need a fresh handle.
        if not is_full_or_busy(error):
            self.close()
        if is_damage(error):
            self.damage = self.damage or DAMAGED
