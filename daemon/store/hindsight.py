"""What hindsight has settled, a day at a time."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from ...drivers.durations import DAY_S, HOUR_S
from ...drivers.reading import MILLI
from .database import Database, has_hindsight, transaction, upgrade
from .units import to_ms

LIKELIER, PROBABLE, SURE = 50, 70, 90  # the grades of certainty, in percent
LEAST_S = 6 * HOUR_S  # on fewer readings the live answer is the better one


class Row(NamedTuple):
    start_s: float
    end_s: float  # not included
    state: int
    certainty: int


def replace_days(db: Database, rows: Iterable[Row], bases: dict[int, int]) -> None:
    """`bases` names the days to replace, counted from 1970, each with a checksum of what it was settled from.

    What `rows` say of other days is left out.
    """
    pieces = [
        (to_ms(max(row.start_s, day * DAY_S)), to_ms(min(row.end_s, (day + 1) * DAY_S)), *row[2:], bases[day])
        for row in rows
        for day in range(int(row.start_s // DAY_S), math.ceil(row.end_s / DAY_S))
        if day in bases
    ]
    with transaction(db):
        upgrade(db)
        for day in bases:
            forget(db, day * DAY_S, day * DAY_S)
        db.executemany("INSERT INTO hindsight SELECT NULL, ?1, ?2, ?3, ?4, ?5 WHERE ?2 > ?1", pieces)


def forget(db: Database, start_s: float, end_s: float) -> None:
    """Drop the whole days that a range touches, inside a transaction."""
    if has_hindsight(db):
        days_ms = to_ms(start_s // DAY_S * DAY_S), to_ms((end_s // DAY_S + 1) * DAY_S)
        db.execute("DELETE FROM hindsight WHERE end_ms > ? AND end_ms <= ?", days_ms)


def bases(db: Database) -> dict[int, int]:
    """The checksum of each settled day, as given to `replace_days`."""
    query = "SELECT start_ms / ?, max(basis) FROM hindsight GROUP BY 1"
    return dict(db.execute(query, (to_ms(DAY_S),))) if has_hindsight(db) else {}


def end_s(db: Database) -> float | None:
    """How far the history is settled."""
    (end_ms,) = db.execute("SELECT max(end_ms) FROM hindsight").fetchone() if has_hindsight(db) else (None,)
    return None if end_ms is None else end_ms / MILLI
