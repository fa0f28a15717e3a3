"""The battery's voltage and current every ten minutes, and its switches. All of it outlives thinning."""

from typing import NamedTuple

import numpy as np

from ...drivers.durations import HOUR_S
from ...drivers.reading import Measures, State
from ...drivers.recording import Floats
from ..store import flips, import_notes, summaries, timeline
from ..store.database import Database
from ..store.timeline import Timeline
from .usage import KNOWN

PERIOD_S = summaries.WIDTHS_S[0]
SAME_MOMENT_S = 2  # a flip that came later than this no longer holds the voltage from before the switch


class Switch(NamedTuple):
    time_s: float
    state: State  # that it went to
    volts: float | None  # just before


class Flow(NamedTuple):
    states: Timeline
    edges_s: Floats  # of the periods
    volts: Floats  # the mean in each
    amps: Floats
    hours: Floats  # for which the means hold: not in gaps, wiring faults or imports from another kind of sensor
    switches: list[Switch]

    def over_time(self, means: Floats, bounds_s: list[float]) -> Floats:
        """A mean for each period, never negative, times its hours, summed from each bound to the next."""
        periods = np.searchsorted(self.edges_s, bounds_s, "right") - 1
        ends_s = np.column_stack([self.edges_s[periods], bounds_s]).ravel()  # a bound can lie within a period
        within = np.minimum(_known_hours(self.states, ends_s)[::2], self.hours[periods])
        sums: Floats = np.append(0, np.cumsum(means * self.hours))[periods] + means[periods] * within
        return np.maximum(np.diff(sums), 0)


def read(db: Database, measures: Measures, since_s: float, until_s: float) -> Flow:
    edges_s = np.arange(since_s // PERIOD_S, until_s // PERIOD_S + 2, dtype=np.float64) * PERIOD_S
    starts_s, wide = edges_s[:-1], (since_s - HOUR_S, until_s + HOUR_S)
    states, periods = timeline.corrected(db, *wide), summaries.read(db, PERIOD_S, *wide)
    switches = _switches(db, states, periods, since_s, until_s)
    if not len(periods.counts):
        volts, amps, hours = np.zeros((3, len(starts_s)))
        return Flow(states, edges_s, volts, amps, hours, switches)
    # A slow log leaves periods empty, and these take after their neighbours.
    volts, amps = (
        np.interp(starts_s, periods.starts_s, part.sums / periods.counts) for part in (periods.volts, periods.amps)
    )
    around_s = np.concatenate([[-np.inf], periods.starts_s, [np.inf]])
    hole_s = around_s[np.searchsorted(around_s, starts_s)] - around_s[np.searchsorted(around_s, starts_s, "right") - 1]
    foreign = summaries.times_of_runs(db, import_notes.runs_of_other_sensors(db, measures), since_s, until_s)
    hours = _known_hours(states, edges_s) * (hole_s <= HOUR_S) * ~foreign.covers(starts_s)
    return Flow(states, edges_s, volts, amps, hours, switches)


def _known_hours(states: Timeline, bounds_s: Floats) -> Floats:
    hours: Floats = np.sum([states.seconds(state, bounds_s) for state in KNOWN], axis=0) / HOUR_S
    return hours


def _switches(
    db: Database, states: Timeline, periods: summaries.Periods, since_s: float, until_s: float
) -> list[Switch]:
    sources = (states.states == State.BATTERY) | (states.states == State.GRID)
    times_s = states.edges_s[1:]
    wanted = sources[:-1] & sources[1:] & (times_s >= since_s) & (times_s < until_s)
    seen = {(round(flip.time_s), flip.state): flip.before_v for flip in flips.between(db, since_s, until_s)}
    found = []
    for time_s, state in zip(times_s[wanted].tolist(), map(State, states.states[1:][wanted].tolist()), strict=True):
        near = (seen.get((round(time_s) + late_s, state)) for late_s in range(SAME_MOMENT_S + 1))
        volts = next(filter(None, near), None)
        period = int(np.searchsorted(periods.starts_s, time_s)) - 1
        if not volts and period >= 0 and time_s - periods.starts_s[period] <= HOUR_S:
            # The voltage recovers once the pump is off the battery, and sags once it is on.
            volts = float((periods.volts.highs if state == State.BATTERY else periods.volts.lows)[period])
        found.append(Switch(time_s, state, volts))
    return found
