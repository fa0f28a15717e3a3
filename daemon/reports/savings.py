"""Hours, energy and money by source and month, following hindsight and, above it, the labels."""

import math
from dataclasses import dataclass, replace
from datetime import date

from ..clock import horizon_s as clock_horizon_s
from ..config import Config, Pump
from ..store import counters, prices, samples, timeline
from ..store.database import Database, DatabaseError, is_damage
from ..store.units import just_after
from . import usage
from .break_even import BreakEven, break_even, in_words
from .dates import midnight_s, month_starts
from .usage import Usage


@dataclass(frozen=True)
class Report:
    months: list[Usage]
    total: Usage
    break_even_earliest: date | None  # these are over the whole record only, and None if they are out of sight
    break_even: date | None
    break_even_latest: date | None

    def break_even_words(self, today: date) -> str | None:
        """Such as "pays for itself between 2031 and 2034"."""
        earliest, latest = self.break_even_earliest, self.break_even_latest
        if not earliest:
            return None
        return f"{'paid' if latest and latest <= today else 'pays'} for itself {in_words(earliest, latest)}"


def report(
    db: Database, pump: Pump, since_s: float = 0, until_s: float = math.inf, horizon_s: float = math.inf
) -> Report:
    """Samples past `horizon_s` are no part of the record."""
    first_s, last_s = samples.extent(db, horizon_s) or (0, 0)
    start_s, end_s = max(since_s, first_s), min(until_s, last_s)
    known, states = prices.read(db, pump), timeline.corrected(db, start_s, end_s)
    if start_s >= end_s:
        return Report([], usage.between(states, known, [first_s, first_s])[0], *BreakEven())
    starts = month_starts(start_s, end_s)
    parts = usage.between(states, known, [start_s, *map(midnight_s, starts[1:]), end_s])
    months = [replace(part, month=start) for part, start in zip(parts, starts, strict=True)]
    whole = (start_s, end_s) == (first_s, last_s)
    dates = break_even(states, known, months, first_s, last_s) if whole else BreakEven()
    return Report(months, usage.between(states, known, [start_s, end_s])[0], *dates)


def follow_config(db: Database, config: Config) -> bool:
    """Store what has changed under [pump], to apply after the last reading. False if the disk takes nothing.

    The config must be fresh from its file: one that a process has held for long would undo a later change.
    """
    pump, known = config.pump, prices.stored(db)
    if known and known.configured == prices.of_config(pump).configured:
        return True
    record = samples.extent(db, clock_horizon_s(config, db))
    try:
        counters.keep_earlier_prices(db)
        with prices.changing(db, pump) as changed:
            changed.follow(pump, just_after(record[1]) if record else 0)
    except DatabaseError as error:
        if is_damage(error):
            raise
        return False
    return True
