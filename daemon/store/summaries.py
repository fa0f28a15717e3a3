"""Samples summed up over periods of a few widths, so that no page has to read a year of them."""

import json
import math
from itertools import chain
from typing import NamedTuple

import numpy as np

from ...drivers.durations import HOUR_S
from ...drivers.reading import MILLI, State
from ...drivers.recording import Floats
from .blocks import Ints, Samples, edges
from .database import Database
from .timeline import Timeline
from .units import to_ms

WIDTHS_S = (600, 7200, 86400)


class Spread(NamedTuple):
    lows: Floats
    highs: Floats
    sums: Floats


class Periods(NamedTuple):
    starts_s: Floats
    counts: Floats
    volts: Spread
    amps: Spread


def read(db: Database, width_s: int, since_s: float, until_s: float) -> Periods:
    """The periods of one width that touch a range."""
    rows = db.execute(
        "SELECT start_ms, count, min_mv, max_mv, sum_mv, min_ma, max_ma, sum_ma FROM summaries "
        "WHERE width_ms = ? AND start_ms > ? AND start_ms < ? ORDER BY start_ms",
        (to_ms(width_s), to_ms(since_s - width_s), to_ms(until_s)),
    )
    cells = np.fromiter(chain.from_iterable(rows), np.float64)  # a list of the rows would take five times the memory
    starts_ms, counts, *columns = cells.reshape(-1, 8).T
    values = [column / MILLI for column in columns]
    return Periods(starts_ms / MILLI, counts, Spread(*values[:3]), Spread(*values[3:]))


def times_of_runs(db: Database, runs: set[int], since_s: float, until_s: float) -> Timeline:
    """The hours in a range that hold samples of those runs. A summary itself knows no run."""
    query = (
        "SELECT start_ms / ?4 * ?4 / 1000.0, (end_ms / ?4 + 1) * ?4 / 1000.0 FROM blocks "
        "WHERE start_ms >= ?1 AND start_ms < ?2 AND run IN (SELECT value FROM json_each(?3))"
    )
    values = to_ms(since_s - HOUR_S), to_ms(until_s), json.dumps(list(runs)), to_ms(HOUR_S)
    return Timeline.covering(db.execute(query, values).fetchall() if runs else [])


def add(db: Database, samples: Samples, skip: int = 0) -> None:
    """The first `skip` samples are counted already, and only give the step to the next one."""
    steps, doubts = (column[skip:] for column in _steps_and_doubts(samples))
    samples = samples[skip:]
    widths_ms = [to_ms(width_s) for width_s in WIDTHS_S]
    bounds = edges(samples.time_ms // widths_ms[0])
    starts = bounds[:-1]
    columns = [np.diff(bounds)]
    for values in (samples.millivolts, samples.milliamps):
        columns += [how.reduceat(values, starts) for how in (np.minimum, np.maximum, np.add)]
    columns += [np.maximum.reduceat(values, starts) for values in (steps, doubts)]
    rows = np.column_stack([samples.time_ms[starts], *columns]).tolist()
    db.executemany(
        """INSERT INTO summaries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
            count = count + excluded.count,
            min_mv = min(min_mv, excluded.min_mv), max_mv = max(max_mv, excluded.max_mv),
            min_ma = min(min_ma, excluded.min_ma), max_ma = max(max_ma, excluded.max_ma),
            sum_mv = sum_mv + excluded.sum_mv, sum_ma = sum_ma + excluded.sum_ma,
            step_ma = max(step_ma, excluded.step_ma), doubt = max(doubt, excluded.doubt)""",
        [(width_ms, time_ms // width_ms * width_ms, *row) for width_ms in widths_ms for time_ms, *row in rows],
    )


def forget(db: Database, start_s: float, end_s: float) -> tuple[float, float]:
    """Drop the summaries of the whole days that a range touches. Returns those days, to be added again."""
    day_s = WIDTHS_S[-1]
    days = math.floor(start_s / day_s) * day_s, (math.floor(end_s / day_s) + 1) * day_s
    db.executemany(
        "DELETE FROM summaries WHERE width_ms = ? AND start_ms >= ? AND start_ms < ?",
        [tuple(map(to_ms, (width_s, *days))) for width_s in WIDTHS_S],
    )
    return days


def _steps_and_doubts(samples: Samples) -> tuple[Ints, Ints]:
    """For each sample that brought no flip: its step in milliamps, and the percent given to the other state."""
    held = np.diff(samples.detected, prepend=samples.detected[:1]) == 0
    steps_ma = np.abs(np.diff(samples.milliamps, prepend=samples.milliamps[:1]))
    doubts = np.minimum(samples.percent, 100 - samples.percent) * (samples.detected != State.UNKNOWN)
    return steps_ma * held, doubts * held
