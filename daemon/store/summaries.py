"""Samples summed up at a few widths, so that no page has to read a year of them."""

import numpy as np

from ...drivers.reading import State
from .blocks import Ints, Samples, edges
from .database import Database

WIDTHS_MS = (600_000, 7_200_000, 86_400_000)


def signs_of_a_switch(samples: Samples) -> tuple[Ints, Ints]:
    """For each sample that is not a flip: its step in milliamps, and the model's doubt in percent."""
    held = np.diff(samples.detected, prepend=samples.detected[:1]) == 0
    steps = np.abs(np.diff(samples.milliamps, prepend=samples.milliamps[:1]))
    doubts = np.minimum(samples.percent, 100 - samples.percent) * (samples.detected != State.UNKNOWN)
    return steps * held, doubts * held


def add(db: Database, samples: Samples, skip: int = 0) -> None:
    """Count in all but the first `skip` samples, which only say what came before."""
    steps, doubts = (column[skip:] for column in signs_of_a_switch(samples))
    samples = samples[skip:]
    bounds = edges(samples.time_ms // WIDTHS_MS[0])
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
        [(width_ms, time_ms // width_ms * width_ms, *row) for width_ms in WIDTHS_MS for time_ms, *row in rows],
    )


def forget(db: Database, start_ms: int, end_ms: int) -> tuple[int, int]:
    """Drop the summaries of the whole days that a range touches. Returns those days, to be added again."""
    day_ms = WIDTHS_MS[-1]
    days = start_ms // day_ms * day_ms, (end_ms // day_ms + 1) * day_ms
    db.executemany(
        "DELETE FROM summaries WHERE width_ms = ? AND start_ms >= ? AND start_ms < ?",
        [(width_ms, *days) for width_ms in WIDTHS_MS],
    )
    return days
