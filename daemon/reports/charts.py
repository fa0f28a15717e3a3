"""What a chart of any range shows, in a bounded number of columns and for a bounded amount of work."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...drivers.durations import DAY_S
from ...drivers.reading import State
from ...drivers.recording import Floats
from ..store import flips, samples, summaries, timeline
from ..store.blocks import edges
from ..store.database import Database
from ..store.flips import Flip
from ..store.summaries import Periods, Spread
from ..store.units import TICK_S

COLUMNS = 600
MAX_SAMPLES = 120_000  # read one by one: a day at one a second, or three hours at ten
MAX_SAMPLES_S = 2 * DAY_S
MAX_SUMMARIES = 1100
MAX_STRETCHES = 120  # more would be thinner than a phone's pixels
SHARE_COLUMNS = 60
SAMPLE_GAP, SUMMARY_GAP = 4.0, 1.5  # a gap is this many times the usual spacing


@dataclass(frozen=True)
class Shading:
    """The share of each source between each bound and the next."""

    bounds_s: Floats
    battery: Floats
    grid: Floats
    exact: bool  # the bounds are the switches themselves, so each share is 0 or 1

    @property
    def shows_any(self) -> bool:
        return bool(self.battery.any() or self.grid.any())


@dataclass(frozen=True)
class Chart:
    """`volts` and `amps` have a row each for the lowest, mean and highest value in a column."""

    since_s: float
    until_s: float
    times_s: Floats
    volts: Floats
    amps: Floats
    breaks: NDArray[np.intp]  # the first column after each gap
    readings: int
    column_s: float  # 0 when each column is one reading
    shading: Shading
    labelled: Shading
    flips: list[Flip]  # none, if there are too many to tell apart


def chart(db: Database, since_s: float, until_s: float) -> Chart:
    periods, period_s = _periods(db, since_s, until_s)
    times_s, unit_s = periods.starts_s, period_s or 1
    grouped = period_s or len(times_s) > COLUMNS
    column_s = math.ceil((until_s - since_s) / (COLUMNS * unit_s)) * unit_s if grouped else 0
    after_gap = _after_gap(times_s, SUMMARY_GAP if period_s else SAMPLE_GAP, column_s)
    starts = edges(times_s // column_s)[:-1] if column_s and len(times_s) else np.arange(len(times_s))
    flipped = flips.between(db, since_s, until_s, MAX_STRETCHES)
    counts = np.add.reduceat(periods.counts, starts)

    def by_column(values: Spread) -> Floats:
        means = np.add.reduceat(values.sums, starts) / counts
        return np.array([np.minimum.reduceat(values.lows, starts), means, np.maximum.reduceat(values.highs, starts)])

    return Chart(
        since_s,
        until_s,
        np.clip((times_s[starts] + np.maximum.reduceat(times_s, starts) + period_s) / 2, since_s, until_s),
        by_column(periods.volts),
        by_column(periods.amps),
        np.flatnonzero(after_gap[starts]),
        int(counts.sum()),
        column_s,
        _shading(timeline.corrected(db, since_s, until_s), since_s, until_s),
        _shading(timeline.labelled(db, since_s, until_s), since_s, until_s),
        flipped if len(flipped) < MAX_STRETCHES else [],
    )


def _periods(db: Database, since_s: float, until_s: float) -> tuple[Periods, int]:
    """Summaries and their width or, for a short range, each sample as a period of no width."""
    length_s = until_s - since_s
    if length_s <= MAX_SAMPLES_S and samples.count_near(db, since_s, until_s) <= MAX_SAMPLES:
        found, thinned = samples.read(db, since_s, until_s), samples.thinned(db, since_s, until_s).stretches()
        # Thinning keeps the minutes around a flip, which say more than the one or two summaries of a short range.
        if not thinned or (len(found) and length_s <= 2 * summaries.WIDTHS_S[0]):
            return Periods(found.times, np.ones(len(found)), Spread(*[found.volts] * 3), Spread(*[found.amps] * 3)), 0
    fine_enough = [width_s for width_s in summaries.WIDTHS_S if length_s / width_s <= MAX_SUMMARIES]
    width_s = min(fine_enough, default=summaries.WIDTHS_S[-1])
    return summaries.read(db, width_s, since_s, until_s), width_s


def _after_gap(times_s: Floats, factor: float, column_s: float) -> NDArray[np.bool_]:
    """Spacing is judged by the neighbours too, since a slow imported log may lie next to a fast one."""
    found = np.zeros(len(times_s), np.bool_)
    if len(steps_s := np.diff(times_s)):
        padded_s = np.concatenate([steps_s[:1], steps_s, steps_s[-1:]])
        neighbours_s = np.minimum(padded_s[:-2], padded_s[2:])
        median_s = float(np.sort(steps_s)[(len(steps_s) - 1) // 2])
        usual_s = np.maximum(neighbours_s, median_s)
        found[1:] = (steps_s > factor * usual_s) & (steps_s > column_s)
    return found


def _shading(states: timeline.Timeline, since_s: float, until_s: float) -> Shading:
    inside_s = states.edges_s[(states.edges_s > since_s) & (states.edges_s < until_s)]
    exact = len(inside_s) < MAX_STRETCHES
    if not exact:  # whole days where there are enough, or a column's share would depend on its time of day
        step_s = (until_s - since_s) / SHARE_COLUMNS
        step_s = round(step_s / DAY_S) * DAY_S or step_s
        inside_s = np.arange(since_s + step_s, until_s - TICK_S, step_s)
    bounds_s = np.concatenate([[since_s], inside_s, [until_s]])
    battery, grid = (states.seconds(state, bounds_s) / np.diff(bounds_s) for state in (State.BATTERY, State.GRID))
    return Shading(bounds_s, battery, grid, exact)
