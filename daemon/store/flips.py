"""The flip log, which is also the MQTT outbox."""

import math
import os
import time
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from ...drivers.errors import InputError
from ...drivers.reading import State
from ..times import iso
from .database import Database, read_note
from .units import MAX_INTEGER, to_ms

FIRST_LIVE_ID = 10**12  # imported flips, which are never published, are numbered from 1 below this
ID_FLOOR = "flip_id_floor"  # the note in which a restore leaves the highest id of the database it replaced
SETTLING_SAMPLES = 5  # a flip this soon after a gap happened in it
LOOK_BACK = 3  # a flip's `before` values are those of this many samples earlier


class PublicFlip(Struct):
    """A flip as subscribers and downloads see it."""

    id: int
    timestamp: str
    state: str
    voltage: float
    current: float
    probability: float
    cause: str
    model: str
    clock_set: bool
    unix_time: float


class Flip(NamedTuple):
    id: int
    time_s: float
    state: State
    voltage: float
    current: float
    probability: float
    model: str
    cause: str  # switch; gap, if it happened unseen; model, if the model changed its mind; owner, if told
    before_v: float
    before_a: float
    run: int
    clock_set: bool = True

    def public(self) -> PublicFlip:
        return PublicFlip(
            id=self.id,
            timestamp=iso(self.time_s),
            state=self.state.word,
            voltage=self.voltage,
            current=self.current,
            probability=round(self.probability, 3),
            cause=self.cause,
            model=self.model,
            clock_set=self.clock_set,
            unix_time=self.time_s,
        )


def add(db: Database, flips: Iterable[Flip], unsent: bool = False) -> None:
    rows = [(*flip._replace(time_s=to_ms(flip.time_s)), unsent) for flip in flips]
    db.executemany(f"INSERT OR IGNORE INTO flips VALUES ({'?, ' * len(Flip._fields)}?)", rows)


def get(db: Database, flip_id: int) -> Flip:
    found = _select(db, "WHERE id = ?", flip_id) if 0 < flip_id < MAX_INTEGER else []
    if not found:
        raise InputError(f"there is no flip {flip_id}")
    return found[0]


def between(db: Database, since_s: float = 0, until_s: float = math.inf, limit: int = -1) -> list[Flip]:
    clause = "WHERE time_ms >= ? AND time_ms < ? ORDER BY time_ms, id LIMIT ?"
    return _select(db, clause, to_ms(since_s), to_ms(until_s), limit)


def latest(db: Database, limit: int, until_s: float = math.inf, since_s: float = 0) -> list[Flip]:
    """Newest first."""
    clause = "WHERE time_ms >= ? AND time_ms < ? ORDER BY time_ms DESC, id DESC LIMIT ?"
    return _select(db, clause, to_ms(since_s), to_ms(until_s), limit)


def last(db: Database, horizon_s: float = math.inf) -> list[Flip]:
    """The one logged last, if any, whatever the clock said short of `horizon_s`."""
    return _select(db, "WHERE +time_ms <= ? ORDER BY id DESC LIMIT 1", to_ms(horizon_s))


def last_detected(db: Database) -> list[Flip]:
    """The same, leaving out those that the owner caused."""
    return _select(db, "WHERE cause != 'owner' ORDER BY id DESC LIMIT 1")


def latest_switches(db: Database, limit: int) -> list[Flip]:
    """Those that were seen to happen, newest first."""
    return _select(db, "WHERE cause = 'switch' ORDER BY time_ms DESC, id DESC LIMIT ?", limit)


def next_detected(db: Database, flip: Flip) -> Flip | None:
    clause = "WHERE time_ms > ? AND cause != 'owner' ORDER BY time_ms, id LIMIT 1"
    return next(iter(_select(db, clause, to_ms(flip.time_s))), None)


def previous_detected(db: Database, flip: Flip) -> Flip | None:
    clause = "WHERE time_ms < ? AND cause != 'owner' ORDER BY time_ms DESC, id DESC LIMIT 1"
    return next(iter(_select(db, clause, to_ms(flip.time_s))), None)


def latest_live(db: Database, limit: int) -> list[Flip]:
    """Those that the daemon logged itself, since an imported file may be of another battery."""
    return _select(db, "WHERE id >= ? ORDER BY id DESC LIMIT ?", FIRST_LIVE_ID, limit)


def outbox(db: Database, limit: int) -> list[Flip]:
    return _select(db, "INDEXED BY outbox WHERE unsent ORDER BY id LIMIT ?", limit)


def count_unsent(db: Database) -> int:
    return int(db.execute("SELECT count(*) FROM flips WHERE unsent").fetchone()[0])


def mark_sent(db: Database, flip_ids: Iterable[int]) -> None:
    db.executemany("UPDATE flips SET unsent = 0 WHERE id = ?", [(flip_id,) for flip_id in flip_ids])


def highest_id(db: Database, below: int = MAX_INTEGER) -> int:
    """It counts a flip that a rescue lost, if a label still names it."""
    queries = "SELECT max(id) FROM flips WHERE id < ?", "SELECT max(flip_id) FROM labels WHERE flip_id < ?"
    return max(int(db.execute(query, (below,)).fetchone()[0] or 0) for query in queries)


def highest_live_id(db: Database) -> int:
    return max(highest_id(db), read_note(db, ID_FLOOR, int) or 0)


def first_live_id(highest: int) -> int:
    """Where a starting daemon counts from: the time in milliseconds, which a restored backup cannot take back.

    A clock that is behind tells nothing, and then a long random jump keeps clear of ids that a restore forgot.
    """
    now_ms, floor = to_ms(time.time()), max(highest, FIRST_LIVE_ID)
    return now_ms if now_ms > floor else floor + 1 + int.from_bytes(os.urandom(4))


def _select(db: Database, clause: str, *values: int) -> list[Flip]:
    columns = ", ".join(Flip._fields).replace("time_s", "time_ms / 1000.0")
    found = map(Flip._make, db.execute(f"SELECT {columns} FROM flips {clause}", values))
    return [flip._replace(state=State(flip.state), clock_set=bool(flip.clock_set)) for flip in found]
