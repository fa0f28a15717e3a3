"""Evidence that the pump has stopped: its drain ended well above the usual cut-off, and the sun is not the cause.

The detector is little help, since it has learned that a pump does not leave a battery that is still well charged.
Currents are weighed as shares of the pump's. benchmarks/stopped_pump.py shows what a change to a limit costs.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from ...drivers.durations import MINUTE_S
from ...drivers.reading import State
from .minutes import DAY_MINUTES, Minute
from .recent import AMPS, CHARGE_AH, ON_BATTERY, SEEN, SLOTS, VOLTS
from .routine import LEAST_DAYS, Routine, same_time_of_day

SURE_MINUTES = 6  # for which the drain must stay away
DRAIN = 0.35  # less may be a load that is wired straight to the battery
LEAST_STEP, MOST_STEP, MOST_OTHERS = 0.55, 1.4, 0.5  # the pump may share the inverter with other loads
SHARP, CALM_MINUTES = 0.4, 180  # a sky that has made such a step within this time may make another
SPARE_MINUTES, AMPLE_MINUTES = 12, 40  # of the pump's charge, left above the cut-off
ABOVE_CUT_OFF, ABOVE_LOWEST = 1.003, 1.025  # of the voltage
SKY_DAYS = 3.5  # of readings, before it knows what the sun can do
HABIT_MINUTES = 7 * DAY_MINUTES


class Stop(NamedTuple):
    time_s: float
    volts: float
    usual_v: float  # where it goes to the grid or, if that is not known, the lowest that it has run down to
    is_cut_off: bool


class _Step(NamedTuple):
    before: Minute
    minute: Minute
    spare_minutes: float
    calm: bool


class StopDetector:
    """It judges a sudden step within minutes. A stop that the sun hid is found at dusk, when no drain comes."""

    def __init__(self, routine: Routine) -> None:
        self.stop: Stop | None = None  # since the last drain
        self._routine = routine
        self._last: Minute | None = None
        self._steps: deque[_Step] = deque()
        self._sharp: deque[int] = deque(maxlen=4)  # minutes with a step that was no flip
        self._flip_minute = 0
        self._earlier: deque[int] = deque(maxlen=8)  # the minutes of the last stops
        self._others_amps = 0.0  # what went on draining after the stop
        self._drain: Minute | None = None  # the last minute of one, while its end may yet prove to be a stop
        self._empty_ah: float | None = None  # a count of charge at which it may have reached the cut-off since

    def is_drain(self, amps: float, pump_amps: float) -> bool:
        return amps < self._others_amps - DRAIN * pump_amps

    def update(self) -> None:
        """After each minute that the routine took."""
        before, self._last = self._last, self._routine.recent.last
        minute = self._last
        assert minute
        if self._routine.recent.unbroken_since == minute.number:  # it may have run during the gap
            self.stop, self._others_amps = None, 0.0
        if not (before and (pump_amps := self._routine.pump_amps(before.volts))):
            return
        self._note_step(before, minute, pump_amps)
        if self.is_drain(minute.amps, pump_amps):
            self.stop, self._others_amps = None, 0.0
            self._empty_ah = None
            if before.state != State.BATTERY:
                self._drain = None
            elif minute.state == State.BATTERY:  # or the drain ended within this minute
                self._drain = minute
        elif self._drain:
            self._wait_for_dusk(self._drain, minute, pump_amps)
        while self._steps and minute.number >= self._steps[0].minute.number + SURE_MINUTES:
            if self._is_stop(step := self._steps.popleft(), minute) and self._report_stop(step.before):
                self._others_amps = min(max(minute.amps, -MOST_OTHERS * pump_amps), 0.0)

    def _note_step(self, before: Minute, minute: Minute, pump_amps: float) -> None:
        rise, draining = minute.rise_amps / pump_amps, before.state == State.BATTERY and before.amps < 0
        if SHARP < rise < MOST_STEP and draining and minute.number - before.number <= SURE_MINUTES:
            calm = not self._sharp or minute.number - self._sharp[-1] > CALM_MINUTES
            if (spare := self._spare_minutes(before, pump_amps)) > SPARE_MINUTES:
                self._steps.append(_Step(before, minute, spare, calm))
        if minute.state != before.state:
            self._flip_minute = minute.number
            while self._sharp and minute.number - self._sharp[-1] <= 2:
                self._sharp.pop()
        if rise > SHARP and minute.number - self._flip_minute > 2:
            self._sharp.append(minute.number)

    def _is_stop(self, step: _Step, now: Minute) -> bool:
        routine, minutes = self._routine, now.number - step.minute.number
        rows, pump_amps = routine.recent.rows(minutes), routine.pump_amps(step.before.volts)
        rows = rows[rows[:, SEEN] > 0]
        if minutes > 2 * SURE_MINUTES or not (daily := routine.daily()):
            return False
        before, after = step.before.amps / pump_amps, rows[:, AMPS] / pump_amps
        stayed = after.min() - before > DRAIN
        rise = step.minute.rise_amps / pump_amps
        flipped = rows[:, ON_BATTERY].mean() < 0.5 and self._stops_this_week(now) < 2
        if stayed and rise > LEAST_STEP and flipped and step.spare_minutes > AMPLE_MINUTES:
            return True
        if not routine.sees_sun or daily.days < LEAST_DAYS:
            return False
        sun, load = (watts / (pump_amps * now.volts) for watts in daily.at_best(step.minute.number))
        beyond_sun = after.min() + load - sun  # what the week's best sun could not give, were the pump running
        misfit = abs(after[0] - before - rise)  # a cloud's edge goes on rising
        in_the_dark = sun < 0.3 and stayed and after.min() > -MOST_OTHERS
        if rise <= LEAST_STEP:  # a sensor that gives means splits a step between two readings
            return bool(in_the_dark and abs(after).max() < 0.2)
        if in_the_dark:
            return True
        if daily.days < SKY_DAYS or step.spare_minutes == math.inf or self._stops_this_week(now):
            return False
        under_a_calm_sky = step.calm and misfit < 0.25 and beyond_sun > 0.2
        to_rest = before < -0.7 and -0.4 < after.min() < 0.2 and np.ptp(after) < 0.2
        return bool(under_a_calm_sky or (to_rest and misfit < 0.15 and beyond_sun > 0.45))

    def _wait_for_dusk(self, drain: Minute, minute: Minute, pump_amps: float) -> None:
        routine, charge_ah = self._routine, float(self._routine.recent.rows(1)[0, CHARGE_AH])
        if self._empty_ah is None:
            self._empty_ah = charge_ah - (self._spare_minutes(drain, pump_amps) - AMPLE_MINUTES) * pump_amps / 60
        if charge_ah < self._empty_ah or routine.recent.unbroken_since > drain.number:
            self._drain = None
        elif minute.number - drain.number > SURE_MINUTES + 1 and too_dark_to_run(routine, most_sun=0.05):
            # A clock that moves the pump in sunshine would be found here every evening.
            self._report_stop(drain, unless=self._stops_this_week(drain) >= 2 or routine.timer_minute() is not None)

    def _stops_this_week(self, now: Minute) -> int:
        """How many stops the last week has had. Where they are common, weak evidence is not enough."""
        return sum(now.number - earlier < HABIT_MINUTES for earlier in self._earlier)

    def _spare_minutes(self, drain: Minute, pump_amps: float) -> float:
        """For how long the pump could surely have run on. Infinite where only the voltage can say."""
        cut_off, usual = self._routine.cut_off, self._usual()
        if not usual or drain.volts <= usual[0] * (ABOVE_CUT_OFF if usual[1] else ABOVE_LOWEST):
            return 0.0
        if not (usual[1] and cut_off and (left := cut_off.left(self._routine.recent))):
            return math.inf if drain.volts > usual[0] * ABOVE_LOWEST else 0.0
        unused_ah = max(float(cut_off.unused_ah(np.array([drain.amps]))[0]), 0)
        return (left.amp_hours - left.doubt - unused_ah) / pump_amps * 60

    def _usual(self) -> tuple[float, bool] | None:
        """A stop's `usual_v` and `is_cut_off`. In summer a pond may not reach its cut-off for weeks."""
        cut_off, slots = self._routine.cut_off, self._routine.recent.slots
        if cut_off and cut_off.count >= 2:
            return cut_off.volts, True
        volts = slots[(slots[:, SEEN] > 0) & (slots[:, ON_BATTERY] > 0), VOLTS]
        known = len(volts) and np.count_nonzero(slots[:, SEEN]) > LEAST_DAYS * SLOTS
        return (float(volts.min()), False) if known else None

    def _report_stop(self, drain: Minute, unless: bool = False) -> bool:
        """False if it is the site's own way: a clock ends the drain at the same time on other days."""
        self._drain = None
        if self.stop or not (usual := self._usual()) or drain.volts <= usual[0] * ABOVE_CUT_OFF:
            return False
        flips = [flip.number for flip in self._routine.flips if flip.volts > usual[0] * ABOVE_LOWEST]
        by_clock = any(drain.number - n > 60 and same_time_of_day(drain.number, n) for n in [*flips, *self._earlier])
        self._earlier.append(drain.number)
        if not (by_clock or unless):
            self.stop = Stop((drain.number + 1) * MINUTE_S, drain.volts, *usual)
        return self.stop is not None


def too_dark_to_run(routine: Routine, most_sun: float = 0.5) -> bool:
    """Whether the last minutes' current is more than the week's best sun could leave beside a running pump."""
    last, rows = routine.recent.last, routine.recent.rows(SURE_MINUTES)
    if not (last and routine.sees_sun and (daily := routine.daily()) and daily.days > LEAST_DAYS):
        return False
    sun, load = daily.at_best(last.number)
    watts = (rows[:, VOLTS] * rows[:, AMPS]).min()
    # After a dull week the sun can be far better than its best, but then not as still as this.
    still = sun < 0.05 * load or last.state == State.GRID or np.ptp(rows[:, AMPS]) * last.volts < 0.1 * load
    return bool(sun < most_sun * load and still and watts + load > 1.5 * sun + 0.4 * load)
