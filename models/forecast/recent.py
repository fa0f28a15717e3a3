"""The last day minute by minute, and the last week by time of day. Its size is fixed."""

import math
from collections.abc import Iterable

import numpy as np

from ...drivers.reading import State
from ...drivers.recording import Floats
from .minutes import DAY_MINUTES, Minute

# The columns of a row. The voltage follows the current at once, within minutes and within half an hour.
VOLTS, AMPS, LATE_AMPS, LATER_AMPS, CHARGE_AH, ON_BATTERY, SEEN = range(7)
CURRENTS = slice(AMPS, LATER_AMPS + 1)
LATE, LATER = (1 - math.exp(-1 / minutes) for minutes in (2.5, 12))
SPARE_ROWS = 120
BRIDGED_MINUTES = 20  # over a longer gap, nobody knows what charge came or went
SLOT_MINUTES, SLOTS, DAYS = 10, 144, 7


class Recent:
    def __init__(self) -> None:
        self.last: Minute | None = None
        self.unbroken_since = 0  # the minute since which the charge has been counted
        self.slots = np.zeros((DAYS * SLOTS, SEEN + 1), np.float32)  # the mean rows of each, with the newest last
        self._rows, self._end = np.zeros((DAY_MINUTES + SPARE_ROWS, SEEN + 1)), 0
        self._late = self._later = self._charge_ah = 0.0

    def add(self, minute: Minute) -> None:
        """It must be later than the last. A gap is filled with rows that are not SEEN."""
        last, self.last = self.last, minute
        missing = minute.number - last.number - 1 if last else 0
        if not last or missing > BRIDGED_MINUTES:
            self.unbroken_since = minute.number
        if last and missing:
            guess = last._replace(amps=(last.amps + minute.amps) / 2)
            for number in range(minute.number - min(missing, DAYS * DAY_MINUTES), minute.number):
                self._append(guess, number, seen=False)
        self._append(minute, minute.number, seen=True)

    def rows(self, count: int) -> Floats:
        """Of the last `count` minutes, or fewer at the start."""
        return self._rows[max(self._end - count, 0) : self._end]

    def _append(self, minute: Minute, number: int, seen: bool) -> None:
        if self._end == len(self._rows):
            self._rows[:DAY_MINUTES], self._end = self._rows[SPARE_ROWS:], DAY_MINUTES
        self._late += LATE * (minute.amps - self._late)
        self._later += LATER * (minute.amps - self._later)
        self._charge_ah += minute.amps / 60
        on_battery = minute.state == State.BATTERY
        self._rows[self._end] = minute.volts, minute.amps, self._late, self._later, self._charge_ah, on_battery, seen
        self._end += 1
        if (number + 1) % SLOT_MINUTES == 0:
            rows = self.rows(SLOT_MINUTES)
            self.slots[:-1] = self.slots[1:]
            self.slots[-1] = rows.sum(axis=0) / len(rows)


def quantile(values: Iterable[float], share: float = 0.5) -> float:
    """numpy's would load much more of numpy into the daemon."""
    ordered = sorted(values)
    place = share * (len(ordered) - 1)
    low, high = ordered[math.floor(place)], ordered[math.ceil(place)]
    return float(low + (high - low) * (place % 1))
