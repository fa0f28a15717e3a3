"""Evidence that the pump has stopped, and that it runs again."""

import math
from typing import NamedTuple

import numpy as np

from ...drivers.reading import State
from ...drivers.recording import Floats
from .minutes import MINUTE_S, Minute
from .recent import AMPS, CHARGE_AH, ON_BATTERY, SEEN, SLOTS, VOLTS
from .routine import Routine

SURE_MINUTES = 6  # without a drain
DRAIN = 0.35  # of the pump's current. Less may be a load that is wired straight to the battery
IDLE = 0.1  # of the pump's current. More is a charge
PLUG_MINUTES = 12  # after a smart plug's last draw
SPARE_MINUTES = 25  # of the pump's charge, that must have been left above the cut-off
LEAST_DAYS = 2.5  # of readings, before it knows when it is dark


class Stop(NamedTuple):
    time_s: float
    volts: float
    usual_v: float  # where it goes to the grid or, if that is not known, the lowest that it has run down to
    is_cut_off: bool


class StopWatch:
    """Looks for a drain that ended well above the usual cut-off, and that the sun has not merely hidden."""

    def __init__(self, routine: Routine) -> None:
        self.stop: Stop | None = None  # since the last drain
        self.drained_minutes = 0  # in a row
        self._routine = routine
        self._drain: Minute | None = None  # its last minute, while the end may yet prove to be a stop
        self._empty_ah, self._lowest_ah, self._lowest_v = math.inf, math.inf, math.inf

    def update(self) -> None:
        """After each minute that the routine took."""
        routine, last = self._routine, self._routine.recent.last
        assert last
        if routine.drain_amps and last.amps < -DRAIN * routine.drain_amps:
            self.drained_minutes += 1
            self._drain = last if self.drained_minutes > 1 and routine.recent.rows(2)[0, ON_BATTERY] else None
            self.stop, self._lowest_ah, self._lowest_v = None, math.inf, last.volts
            return
        ended, self.drained_minutes = self.drained_minutes > 0, 0
        if not (drain := self._drain):
            return
        charge_ah = float(routine.recent.rows(1)[0, CHARGE_AH])
        if ended:
            self._empty_ah = charge_ah - self._spare_ah(drain)
        self._lowest_ah, self._lowest_v = min(self._lowest_ah, charge_ah), min(self._lowest_v, last.volts)
        minutes = last.number - drain.number
        if routine.recent.unbroken_since > drain.number or self._lowest_ah < self._empty_ah:
            self._drain = None
        elif minutes > SURE_MINUTES and (self._is_plain_step(minutes) or too_dark_to_run(routine)):
            self.stop, self._drain = self._judge(drain), None

    def _spare_ah(self, drain: Minute) -> float:
        """What was surely left, beyond the margin. Infinite where only the voltage can say."""
        cut_off = self._routine.cut_off
        if not cut_off or cut_off.count < 2 or not (left := cut_off.left(self._routine.recent)):
            return math.inf
        unused_ah = max(float(cut_off.unused_ah(np.array([drain.amps]))[0]), 0)
        return left.amp_hours - 2 * left.doubt - unused_ah - self._routine.drain_amps * SPARE_MINUTES / 60

    def _is_plain_step(self, minutes: int) -> bool:
        """The detector saw the pump leave, and the current rose by its share and then held still."""
        rows = self._routine.recent.rows(minutes + 4)
        if minutes > SURE_MINUTES + 2 or rows[-1, ON_BATTERY] or len(rows) < minutes + 4:
            return False
        before, after = rows[:3, AMPS], rows[5:, AMPS]  # a minute between them may be part of each
        step, wobble = after.mean() - before.mean(), np.ptp(before) + np.ptp(after)
        return bool(0.5 < step / self._routine.drain_amps < 1.6 and wobble < 0.3 * step)

    def _judge(self, drain: Minute) -> Stop | None:
        routine, cut_off, time_s = self._routine, self._routine.cut_off, (drain.number + 1) * MINUTE_S
        if cut_off and self._empty_ah > -math.inf:
            stop, margin = Stop(time_s, drain.volts, cut_off.volts, True), 1.002
        else:
            slots = routine.recent.slots
            volts = slots[(slots[:, SEEN] > 0) & (slots[:, ON_BATTERY] > 0), VOLTS]
            if not (cut_off or (slots[:, SEEN] > 0).sum() > LEAST_DAYS * SLOTS) or not len(volts):
                return None
            usual_v = cut_off.volts if cut_off else float(volts.min())
            stop, margin = Stop(time_s, drain.volts, usual_v, bool(cut_off)), 1.025
        # A clock that moves the pump does so at the same time on other days, whatever the voltage.
        earlier = [flip for flip in routine.flips_at(drain.number) if flip.number < drain.number - 60]
        by_clock = sum(flip.volts > stop.usual_v * margin for flip in earlier) >= 2
        return stop if self._lowest_v > stop.usual_v * margin and not by_clock else None


def too_dark_to_run(routine: Routine) -> bool:
    """Whether the last minutes' current is more than the week's best sun could leave beside a running pump."""
    last, rows = routine.recent.last, routine.recent.rows(SURE_MINUTES)
    if not (last and routine.sees_sun and (daily := routine.daily()) and daily.days > LEAST_DAYS):
        return False
    around: Floats = last.number + np.array([-25.0, -3.0, 20.0])
    sun, load = daily.sun(around).max() * daily.brightest, daily.load(around).min()
    watts = (rows[:, VOLTS] * rows[:, AMPS]).min()
    # After a dull week the sun can be far better than its best, but then not as still as this.
    still = sun < 0.05 * load or (last.state == State.GRID or np.ptp(rows[:, AMPS]) * last.volts < 0.1 * load)
    return bool(sun < 0.5 * load and still and watts + load > 1.5 * sun + 0.4 * load)


def battery_feeds_nothing(routine: Routine, pump_amps: float, since_grid_minutes: int) -> bool:
    """For minutes with no drain, in which a smart plug shows no draw either: True unless the sun may hide one."""
    last, daily = routine.recent.last, routine.daily()
    if routine.measures == "load" or too_dark_to_run(routine):
        return True
    if not last or last.state != State.GRID:
        return False
    if not (routine.sees_sun and daily and daily.days > LEAST_DAYS):
        return bool(abs(routine.recent.rows(3)[:, AMPS]).max() < IDLE * pump_amps)
    # The plug's draw has just ended, and a battery that was not full felt nothing of it.
    amps = routine.recent.rows(since_grid_minutes + 2)[:, AMPS]
    full = last.volts > 0.98 * routine.recent.slots[:, VOLTS].max() or amps.min() < IDLE * pump_amps
    return bool(since_grid_minutes <= PLUG_MINUTES and not full and np.ptp(amps) < DRAIN * pump_amps)
