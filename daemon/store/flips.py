"""The flip log, which is also the MQTT outbox."""

import os
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from ...drivers.errors import InputError
from ...drivers.reading import MILLI, State
from ..times import iso
from .database import ALWAYS_MS, Database, read_note

FIRST_LIVE_ID = 10**12  # imported flips, which are never published, are numbered from 1 below this
ID_FLOOR = "flip_id_floor"  # the note in which a restore leaves the highest id of the database it replaced
SETTLING_SAMPLES = 5  # a flip this soon after a gap happened in it
LOOK_BACK = 3  # a flip's `before` values are those of this many samples earlier


class Flip(NamedTuple):
    id: int
    time_ms: int
    state: State
    voltage: float
    current: float
    probability: float
    model: str
    cause: str  # switch; gap, if it happened unseen; model, if a new model changed its mind
    before_v: float
    before_a: float
    run: int
    clock_set: bool = True

    def public(self) -> dict[str, Any]:
        """The flip as subscribers and downloads see it."""
        return {
            "id": self.id,
            "timestamp": iso(self.time_ms / MILLI),
            "state": self.state.word,
            "voltage": self.voltage,
            "current": self.current,
            "probability": round(self.probability, 3),
            "cause": self.cause,
            "model": self.model,
            "clock_set": self.clock_set,
            "unix_time": self.time_ms / MILLI,
        }


def add(db: Database, flips: Iterable[Flip], unsent: bool = False) -> None:
    db.executemany(f"INSERT OR IGNORE INTO flips VALUES ({'?, ' * len(Flip._fields)}?)", [(*f, unsent) for f in flips])


def get(db: Database, flip_id: int) -> Flip:
    found = _select(db, "WHERE id = ?", flip_id) if 0 < flip_id < ALWAYS_MS else []
    if not found:
        raise InputError(f"there is no flip {flip_id}")
    return found[0]


def between(db: Database, since_ms: int = 0, until_ms: int = ALWAYS_MS, limit: int = -1) -> list[Flip]:
    return _select(db, "WHERE time_ms >= ? AND time_ms < ? ORDER BY time_ms, id LIMIT ?", since_ms, until_ms, limit)


def latest(db: Database, limit: int, until_ms: int = ALWAYS_MS, since_ms: int = 0) -> list[Flip]:
    """Newest first."""
    clause = "WHERE time_ms >= ? AND time_ms < ? ORDER BY time_ms DESC, id DESC LIMIT ?"
    return _select(db, clause, since_ms, until_ms, limit)


def last(db: Database) -> list[Flip]:
    """The one logged last, if any, whatever the clock said."""
    return _select(db, "ORDER BY id DESC LIMIT 1")


def outbox(db: Database, limit: int) -> list[Flip]:
    return _select(db, "INDEXED BY outbox WHERE unsent ORDER BY id LIMIT ?", limit)


def count_unsent(db: Database) -> int:
    return int(db.execute("SELECT count(*) FROM flips WHERE unsent").fetchone()[0])


def mark_sent(db: Database, flip_ids: Iterable[int]) -> None:
    db.executemany("UPDATE flips SET unsent = 0 WHERE id = ?", [(flip_id,) for flip_id in flip_ids])


def highest_id(db: Database, below: int = ALWAYS_MS) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM flips WHERE id < ?", (below,)).fetchone()[0])


def highest_live_id(db: Database) -> int:
    return max(highest_id(db), int(read_note(db, ID_FLOOR) or 0))


def first_live_id(highest: int) -> int:
    """Where a starting daemon counts from: the time in milliseconds, which a restored backup cannot take back.

    A clock that is behind tells nothing, and then a long random jump keeps clear of ids that a restore forgot.
    """
    now_ms, floor = round(time.time() * MILLI), max(highest, FIRST_LIVE_ID)
    return now_ms if now_ms > floor else floor + 1 + int.from_bytes(os.urandom(4))


def _select(db: Database, clause: str, *values: int) -> list[Flip]:
    rows = db.execute(f"SELECT {', '.join(Flip._fields)} FROM flips {clause}", values)
    return [Flip._make((*row[:2], State(row[2]), *row[3:-1], bool(row[-1]))) for row in rows]
