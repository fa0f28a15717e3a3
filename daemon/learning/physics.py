"""Where the current alone tells the source: with no sun, the battery drains while it feeds the pump, or else rests."""

import numpy as np

from ...drivers.durations import DAY_S, HOUR_S
from ...drivers.reading import State
from ...drivers.recording import Floats
from ..store import summaries, timeline
from ..store.database import Database
from ..store.timeline import Timeline

WEEK_S = 7 * DAY_S
PERIOD_S = summaries.WIDTHS_S[0]
# Shares of the pump's current
DRAINING, RESTING = 0.3, 0.05
USUALLY = 0.9


def plain_states(db: Database, week: int) -> Timeline:
    """For a week since 1970 and those beside it. The site's own days show which hours have no sun."""
    since_s, until_s = (week - 1) * WEEK_S, (week + 2) * WEEK_S
    periods, settled = summaries.read(db, PERIOD_S, since_s, until_s), timeline.settled(db, since_s, until_s)
    starts_s, amps = periods.starts_s, periods.amps.sums / periods.counts
    states = settled.at(starts_s)
    whole = (states == settled.at(starts_s + PERIOD_S - 1)) & (states != State.UNKNOWN)
    feeding, idle = whole & (states == State.BATTERY), whole & (states == State.GRID)
    if not (feeding.any() and idle.any()):
        return Timeline.of([])
    drains_a = _drains(amps)
    pump_a = np.quantile(drains_a[feeding], 0.8)
    draining = drains_a > DRAINING * pump_a
    usual = np.where(feeding, draining, np.abs(amps) <= DRAINING * pump_a)
    hours = (starts_s % DAY_S // HOUR_S).astype(np.intp)
    sunless = (np.bincount(hours, usual & whole, 24) > USUALLY * np.bincount(hours, whole, 24))[hours]
    if not (sunless & idle).any():
        return Timeline.of([])
    resting = np.abs(amps - np.median(amps[sunless & idle])) <= RESTING * pump_a
    plain = sunless & (draining != resting)
    return Timeline.of(np.column_stack([starts_s, starts_s + PERIOD_S, draining])[plain].tolist())


def _drains(amps: Floats) -> Floats:
    """A sensor that is never negative has lost the sign."""
    return np.maximum(-amps, 0) if amps.min() < -RESTING * amps.max() else amps
