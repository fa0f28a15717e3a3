"""When the pump will go to the grid: the charge that is left, spent against the last days' load and sun."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from ...drivers.durations import MINUTE_S
from ...drivers.reading import Measures, State
from ...drivers.recording import Floats, States
from .cutoff import CutOff
from .daily import Daily
from .minutes import DAY_MINUTES, Minute, MinuteMeans
from .recent import AMPS, ON_BATTERY, VOLTS
from .routine import Routine

EVERY_MINUTES = 10
STEP_MINUTES = 5
AHEAD = (np.arange(DAY_MINUTES // STEP_MINUTES) + 0.5) * STEP_MINUTES
NEAR_MINUTES = 300  # a later time is given only if the weather can hardly move it
DULL, BRIGHT, AGREE_MINUTES = 0.6, 1.4, 120  # that is, if these shares of the sun give times this close
# It keeps quiet while under a third of its last forecasts for the next hours came within an hour of a switch.
CHECKED, TRUE_MINUTES, CHECKED_AHEAD = 18, 60, range(60, 181)


class Forecast(NamedTuple):
    """The defaults say nothing."""

    to_grid_s: float | None = None  # on a whole minute
    lasts_the_night: bool = False


class Forecaster:
    """Fed the same minutes, it gives the same forecasts, whether they come from a file, the store or the sensor."""

    def __init__(self, routine: Routine) -> None:
        self.forecast = Forecast()
        self._routine, self._due, self._hour = routine, 0, 0
        self._unchecked: deque[int] = deque()
        self._came_true: deque[bool] = deque(maxlen=CHECKED)

    def update(self, wanted: bool = True) -> None:
        """After each minute that the routine took. Unless a forecast is `wanted`, it only keeps its score."""
        last = self._routine.recent.last
        assert last
        now = last.number + 1
        if self._unchecked and now > self._unchecked[0] + TRUE_MINUTES:
            said = self._unchecked.popleft()
            self._came_true.append(any(abs(flip.number - said) <= TRUE_MINUTES for flip in self._routine.flips))
        if last.state != State.BATTERY:
            self.forecast, self._due = Forecast(), 0
            return
        checked, self._hour = now // 60 != self._hour, now // 60
        if not (checked or (wanted and now >= self._due)):
            return
        found = predict(self._routine, last)
        self._due = now - now % EVERY_MINUTES + EVERY_MINUTES
        if found.to_grid_s:
            minute = int(found.to_grid_s // MINUTE_S)
            self._due = min(self._due, minute)
            if checked and minute - now in CHECKED_AHEAD:
                self._unchecked.append(minute)
        trusted = len(self._came_true) < CHECKED / 2 or sum(self._came_true) >= len(self._came_true) / 3
        self.forecast = found if trusted else Forecast()


class FileForecaster:
    """The forecast at each reading of a file, a block at a time."""

    def __init__(self, measures: Measures) -> None:
        self._means, self._routine = MinuteMeans(measures), Routine(measures)
        self._forecaster = Forecaster(self._routine)

    def run(self, times: Floats, volts: Floats, amps: Floats, states: States) -> Floats:
        """NaN where there is no time to give."""
        rows, found = [0], [self._forecaster.forecast.to_grid_s]
        for row, minute in self._means.run(times, volts, amps, states):
            if self._routine.add(minute):
                self._forecaster.update()
                rows.append(row)
                found.append(self._forecaster.forecast.to_grid_s)
        to_grid_s = np.repeat(np.array(found, np.float64), np.diff([*rows, len(times)]))
        return np.where((states == State.BATTERY) & (to_grid_s > times), to_grid_s, np.nan)


def predict(routine: Routine, last: Minute) -> Forecast:
    now, timer = last.number + 1, routine.timer_minute()
    minutes, lasts = _by_charge(routine, last)
    if timer is not None:
        by_clock = (timer - now + 5) % DAY_MINUTES - 5  # it may be a little late today
        minutes = min(minutes, by_clock) if lasts or minutes < math.inf or by_clock <= NEAR_MINUTES else math.inf
    if minutes < math.inf:
        return Forecast(float((now + max(round(minutes), STEP_MINUTES)) * MINUTE_S))
    return Forecast(lasts_the_night=lasts)


def _by_charge(routine: Routine, last: Minute) -> tuple[float, bool]:
    """The minutes to the cut-off, which are infinite if none can be given, and whether it will last the night."""
    cut_off, daily = routine.cut_off, routine.daily()
    left = cut_off and cut_off.left(routine.recent)
    if not (cut_off and cut_off.is_regular and daily and left and (routine.sees_sun or _is_plainly_draining(routine))):
        return math.inf, False
    minutes, volts = last.number + 1 + AHEAD, (last.volts + cut_off.volts) / 2
    today = 1 + (daily.brightness - 1) * np.exp(-((AHEAD / 600) ** 2))  # tomorrow's weather is its own
    sun = today * daily.sun(minutes) / volts
    load = (daily.load(minutes) + _unusual_load_watts(routine, daily, last) * np.exp(-AHEAD / 200)) / volts
    likely = _minutes_left(cut_off, left.amp_hours, sun - load)
    if likely <= NEAR_MINUTES or not routine.sees_sun:
        return likely if likely <= NEAR_MINUTES else math.inf, False
    soonest = _minutes_left(cut_off, left.amp_hours - left.doubt, DULL * sun - load)
    if soonest > _minutes_to_morning(sun, load):
        return math.inf, not _leaves_early(routine, cut_off, last)
    latest = _minutes_left(cut_off, left.amp_hours + left.doubt, BRIGHT * sun - load)
    return likely if latest - soonest <= AGREE_MINUTES else math.inf, False


def _leaves_early(routine: Routine, cut_off: CutOff, last: Minute) -> bool:
    """Whether the pump has lately been leaving a battery that could have gone on."""
    lately = [flip for flip in routine.flips if last.number - flip.number < 3 * DAY_MINUTES]
    return sum(flip.volts > 1.01 * cut_off.volts for flip in lately) >= 2


def _minutes_left(cut_off: CutOff, left_ah: float, amps: Floats) -> float:
    charge_ah = left_ah + np.cumsum(amps) * STEP_MINUTES / 60
    charge_ah -= np.maximum.accumulate(np.maximum(charge_ah - max(cut_off.most_ah, left_ah), 0))  # it can be only full
    above_ah = charge_ah - cut_off.unused_ah(amps)
    over = (above_ah <= 0) & (amps < 0)
    if not over.any():
        return math.inf
    step = int(over.argmax())
    return float(STEP_MINUTES * (step + 1) - min(above_ah[step] / amps[step] * 60, STEP_MINUTES))


def _minutes_to_morning(sun: Floats, load: Floats) -> float:
    """Until the sun is well up after the next darkness."""
    dark = sun < 0.05 * load
    up = np.logical_or.accumulate(dark) & (sun > 0.5 * load)
    return float(AHEAD[up.argmax()] if up.any() else AHEAD[-1])


def _unusual_load_watts(routine: Routine, daily: Daily, last: Minute) -> float:
    """Beyond what this time of day usually takes. In sunshine a cloud would pass for it, so only the dark counts."""
    rows = routine.recent.rows(90)
    ago = np.arange(len(rows))[::-1]
    minutes = last.number + 0.5 - ago
    sun, load = daily.sun(minutes), daily.load(minutes)
    unusual = daily.brightness * sun - load - rows[:, VOLTS] * rows[:, AMPS]
    weights, dark = np.exp(-ago / 20) * rows[:, ON_BATTERY], load**2 / (load**2 + (sun / 0.15) ** 2 + 1e-9)
    return float((unusual * weights * dark).sum() / weights.sum())


def _is_plainly_draining(routine: Routine) -> bool:
    """To a sensor that has no sign, only a falling voltage tells a drain from a charge."""
    rows = routine.recent.rows(30)
    return bool(rows[-5:, VOLTS].mean() < rows[:5, VOLTS].mean())
