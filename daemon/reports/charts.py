"""What a chart of any range shows, in a bounded number of columns and for a bounded amount of work."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...drivers.reading import MILLI, State
from ..store import samples, summaries, timeline
from ..store.blocks import Ints, edges
from ..store.database import Database

Floats = NDArray[np.float64]

COLUMNS = 600
MAX_SAMPLES = 120_000  # read one by one: a day at one a second, or three hours at ten
MAX_SAMPLES_MS = 2 * 86_400_000
MAX_SUMMARIES = 1100
MAX_STRETCHES = 120  # more would be thinner than a phone's pixels
SHARE_COLUMNS = 60
SAMPLE_GAP, SUMMARY_GAP = 4.0, 1.5  # a gap is this many times the usual spacing


@dataclass(frozen=True)
class Shading:
    """The share of each source between each bound and the next."""

    bounds_ms: Ints
    battery: Floats
    grid: Floats
    exact: bool  # the bounds are the switches themselves, so each share is 0 or 1


@dataclass(frozen=True)
class Chart:
    """`volts` and `amps` have a row each for the lowest, mean and highest value in a column."""

    since_ms: int
    until_ms: int
    time_ms: Ints
    volts: Floats
    amps: Floats
    breaks: NDArray[np.intp]  # the first column after each gap
    readings: int
    column_ms: int  # 0 when each column is one reading
    shading: Shading
    labelled: Shading


def chart(db: Database, since_ms: int, until_ms: int) -> Chart:
    rows, row_ms = _rows(db, since_ms, until_ms)
    unit_ms = row_ms or MILLI
    column_ms = -((since_ms - until_ms) // (COLUMNS * unit_ms)) * unit_ms if row_ms or len(rows[0]) > COLUMNS else 0
    after_gap = _after_gap(rows[0], SUMMARY_GAP if row_ms else SAMPLE_GAP, column_ms)
    starts = edges(rows[0] // column_ms)[:-1] if column_ms and len(rows[0]) else np.arange(len(rows[0]))
    counts = np.add.reduceat(rows[1], starts)

    def spread(lows: Ints, highs: Ints, sums: Ints) -> Floats:
        means = np.add.reduceat(sums, starts) / counts
        units: Floats = np.array([np.minimum.reduceat(lows, starts), means, np.maximum.reduceat(highs, starts)]) / MILLI
        return units

    time_ms = np.clip((rows[0][starts] + np.maximum.reduceat(rows[0], starts) + row_ms) // 2, since_ms, until_ms)
    return Chart(
        since_ms,
        until_ms,
        time_ms,
        spread(*rows[2:5]),
        spread(*rows[5:8]),
        np.flatnonzero(after_gap[starts]),
        int(counts.sum()),
        column_ms,
        _shading(timeline.corrected(db, since_ms, until_ms), since_ms, until_ms),
        _shading(timeline.labelled(db, since_ms, until_ms), since_ms, until_ms),
    )


def _rows(db: Database, since_ms: int, until_ms: int) -> tuple[list[Ints], int]:
    """Times, counts, then the least, most and sum of millivolts and of milliamps; and how long a row is."""
    if until_ms - since_ms <= MAX_SAMPLES_MS:
        count, thinned = db.execute(
            "SELECT total(count), total(thinned) FROM blocks WHERE start_ms >= ? AND start_ms < ? AND end_ms >= ?",
            (since_ms - samples.HOUR_MS, until_ms, since_ms),
        ).fetchone()
        # Thinning keeps the minutes around a flip, which say more than the one or two summaries of a short range.
        if count <= MAX_SAMPLES and (not thinned or until_ms - since_ms <= 2 * summaries.WIDTHS_MS[0]):
            found = samples.read(db, since_ms, until_ms)
            if len(found) or not thinned:
                return [
                    found.time_ms,
                    np.ones(len(found), np.int64),
                    *[found.millivolts] * 3,
                    *[found.milliamps] * 3,
                ], 0
    fine_enough = [width_ms for width_ms in summaries.WIDTHS_MS if (until_ms - since_ms) / width_ms <= MAX_SUMMARIES]
    width_ms = min(fine_enough, default=summaries.WIDTHS_MS[-1])
    rows = db.execute(
        "SELECT start_ms, count, min_mv, max_mv, sum_mv, min_ma, max_ma, sum_ma FROM summaries "
        "WHERE width_ms = ? AND start_ms > ? AND start_ms < ? ORDER BY start_ms",
        (width_ms, since_ms - width_ms, until_ms),
    ).fetchall()
    return list(np.array(rows, np.int64).reshape(-1, 8).T), width_ms


def _after_gap(time_ms: Ints, factor: float, column_ms: int) -> NDArray[np.bool_]:
    """Spacing is judged by the neighbours too, since a slow imported log may lie next to a fast one."""
    found = np.zeros(len(time_ms), np.bool_)
    if len(steps_ms := np.diff(time_ms)):
        padded_ms = np.concatenate([steps_ms[:1], steps_ms, steps_ms[-1:]])
        usual_ms = np.maximum(np.minimum(padded_ms[:-2], padded_ms[2:]), np.sort(steps_ms)[(len(steps_ms) - 1) // 2])
        found[1:] = (steps_ms > factor * usual_ms) & (steps_ms > column_ms)
    return found


def _shading(states: timeline.Timeline, since_ms: int, until_ms: int) -> Shading:
    inside_ms = states.edges_ms[(states.edges_ms > since_ms) & (states.edges_ms < until_ms)]
    exact = len(inside_ms) < MAX_STRETCHES
    if not exact:  # whole days where there are enough, or a column's share would depend on its time of day
        day_ms, step_ms = summaries.WIDTHS_MS[-1], (until_ms - since_ms) // SHARE_COLUMNS + 1
        step_ms = round(step_ms / day_ms) * day_ms or step_ms
        inside_ms = np.arange(since_ms + step_ms, until_ms, step_ms)
    bounds_ms = np.concatenate([[since_ms], inside_ms, [until_ms]])
    battery, grid = (states.seconds(one, bounds_ms) * MILLI / np.diff(bounds_ms) for one in (State.BATTERY, State.GRID))
    return Shading(bounds_ms, battery, grid, exact)
