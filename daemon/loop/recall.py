"""The stored minutes from which the forecast learns the site again, after a restart or an import."""

from collections.abc import Iterator

import numpy as np

from ...drivers.reading import Measures, State
from ...models.forecast.minutes import Minute, MinuteMeans
from ...models.forecast.recent import DAYS
from ...models.forecast.routine import KEPT
from ..store import flips, samples
from ..store.database import Database
from ..times import DAY_S, HOUR_S

OLDEST_S = 180 * DAY_S


def stored_minutes(db: Database, measures: Measures, until_s: float) -> Iterator[Minute]:
    """It holds one hour of samples at a time."""
    means = MinuteMeans(measures)
    for start_s, end_s in _spans(db, until_s):
        for block in samples.blocks(db, start_s, end_s):
            taken = block.samples[block.samples.trusted]
            for _, minute in means.run(taken.times, taken.volts, taken.amps, taken.detected.astype(np.int8)):
                yield minute
    if last := means.unfinished():
        yield last


def _spans(db: Database, until_s: float) -> list[tuple[float, float]]:
    """The last week, and the day before each of the last cut-offs: in summer those may be months back."""
    latest = flips.latest(db, 2 * KEPT, until_s, max(until_s - OLDEST_S, 0))
    wanted = [(flip.time_s - DAY_S, flip.time_s + HOUR_S) for flip in latest if flip.state == State.GRID]
    spans: list[tuple[float, float]] = []
    for start_s, end_s in sorted([*wanted, (until_s - DAYS * DAY_S, until_s)]):
        if spans and start_s <= spans[-1][1]:
            start_s, end_s = spans[-1][0], max(spans.pop()[1], end_s)
        spans.append((max(start_s, 0), min(end_s, until_s)))
    return spans
