"""What is usual at this site: its cut-off, its pump's drain and its day. The forecast and the alarm both ask it."""

from collections import deque

from ...drivers.reading import Measures, State
from .cutoff import CutOff
from .daily import Daily, fit_daily
from .discharge import AFTER_MINUTES, Discharge, measure
from .minutes import DAY_MINUTES, Minute
from .recent import AMPS, ON_BATTERY, SLOT_MINUTES, Recent, quantile

KEPT = 12  # discharges
ON_TIME_MINUTES = 3
LEAST_DAYS = 2.5  # of readings, before it knows when it is dark


class Routine:
    def __init__(self, measures: Measures) -> None:
        self.recent, self.measures = Recent(), measures
        self.sees_sun = measures == "net"
        self.cut_off: CutOff | None = None
        self.drain_amps = 0.0  # what the pump takes from the battery in the dark, once that is known
        self.flips: deque[Minute] = deque(maxlen=KEPT)  # the last minute before each flip to the grid
        self._unmeasured: deque[int] = deque()
        self._discharges: deque[Discharge] = deque(maxlen=KEPT)
        self._daily: Daily | None = None

    def add(self, minute: Minute) -> bool:
        """False for a minute that it cannot use."""
        recent, last = self.recent, self.recent.last
        if minute.state == State.UNKNOWN or (last and minute.number <= last.number):
            return False
        recent.add(minute)
        if last and (minute.number + 1) // SLOT_MINUTES != (last.number + 1) // SLOT_MINUTES:
            self._daily = None
            if not self.drain_amps or (minute.number + 1) // 60 != (last.number + 1) // 60:
                self._estimate_drain()
        if last and (last.state, minute.state) == (State.BATTERY, State.GRID):
            self.flips.append(last)
            self._unmeasured.append(minute.number)
        while self._unmeasured and minute.number >= self._unmeasured[0] + AFTER_MINUTES:
            found = measure(recent, minute.number, self._unmeasured.popleft(), self.drain_amps)
            if found and not (self._discharges and found.end_minute <= self._discharges[-1].end_minute):
                self._discharges.append(found)
                self.cut_off = CutOff(self._discharges, self.sees_sun)
        return True

    def pump_amps(self, volts: float) -> float:
        """Zero until it is known."""
        cut_off = self.cut_off
        return cut_off.step_amps * cut_off.volts / max(volts, 1) if cut_off else self.drain_amps

    def daily(self) -> Daily | None:
        last = self.recent.last
        if not self._daily and last and (step_watts := self.pump_amps(last.volts) * last.volts):
            self._daily = fit_daily(self.recent.slots, (last.number + 1) // SLOT_MINUTES, max(step_watts, 0.01))
        return self._daily

    def timer_minute(self) -> int | None:
        """The minute of the day at which a clock moves the pump to the grid, if one does."""
        for flip in reversed(self.flips):
            volts = [other.volts for other in self.flips if same_time_of_day(other.number, flip.number)]
            # Days that are alike also end at one time, but then at one voltage too.
            if len(volts) >= 3 and max(volts) - min(volts) > 0.015 * flip.volts:
                return (flip.number + 1) % DAY_MINUTES
        return None

    def _estimate_drain(self) -> None:
        slots = self.recent.slots
        drains: list[float] = (-slots[(slots[:, ON_BATTERY] == 1) & (slots[:, AMPS] < 0), AMPS]).tolist()
        if drains:  # a full battery in the sun reads about zero, and is no drain
            least = 0.3 * quantile(drains, 0.99)
            self.drain_amps = quantile((drain for drain in drains if drain >= least), 0.7)


def same_time_of_day(minute: int, other: int) -> bool:
    return (other - minute + ON_TIME_MINUTES) % DAY_MINUTES <= 2 * ON_TIME_MINUTES
