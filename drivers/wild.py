"""Tells wild readings, which are a sensor's glitches, from real changes. No clock and no I/O.

A switch or a motor's inrush passes at once. A leap that no battery makes is held back: it is dropped if the readings
return, and handed on whole if it lasts.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .reading import MIN_BATTERY_V, Reading
from .recording import Floats
from .sensor import Dropped

LASTING_READINGS = 5

# The larger of two voltages in a row over the smaller: by itself, and as the current steps on a weak battery.
MAX_RATIO, MAX_RATIO_AT_A_STEP = 1.3, 1.7
STEP_AMPS = 2.0

# A step in current must show in the voltage if it is extreme, or above both of these. A first extreme one must last.
ORDINARY_AMPS, OVER_PEAK = 25.0, 2.5
MIN_SAG_PER_AMP = 3e-5  # as a share of the voltage: 1.5 milliohms at 50 V

# Few sites go past these, and the ends of a 16-bit register, such as 655.35 V and -327.68 A, do.
EXTREME_V, EXTREME_AMPS = 150.0, 300.0


class WildFilter:
    def __init__(self) -> None:
        self._last: Reading | None = None  # that was believed
        self._peak_amps = 0.0
        self._held: list[Reading] = []

    def sift(self, reading: Reading) -> Sequence[Reading | Dropped]:
        """Return the readings that this one settles, in time order."""
        if self._can_follow(self._last, reading):
            self._believe(reading)
            return [*self.drop_held(), reading] if self._held else (reading,)
        dropped = [] if self._held and self._can_follow(self._held[-1], reading) else self.drop_held()
        self._held.append(reading)
        if len(self._held) < LASTING_READINGS:
            return dropped
        if _is_stuck(self._held):
            return [_wild(self._held.pop(0))]
        lasting, self._held = self._held, []
        for each in lasting:
            self._believe(each)
        return lasting

    def drop_held(self) -> list[Dropped]:
        held, self._held = self._held, []
        return [_wild(reading) for reading in held]

    def _can_follow(self, before: Reading | None, after: Reading) -> bool:
        if not before:
            return after.voltage <= EXTREME_V and abs(after.current) <= EXTREME_AMPS
        low_v, high_v = sorted((before.voltage, after.voltage))
        if high_v < MIN_BATTERY_V:
            return True  # a lost lead, which the wiring check reports
        step_amps = after.current - before.current
        if high_v > low_v * (MAX_RATIO_AT_A_STEP if abs(step_amps) > STEP_AMPS else MAX_RATIO):
            return False
        if abs(step_amps) <= ORDINARY_AMPS or abs(step_amps) <= min(OVER_PEAK * self._peak_amps, EXTREME_AMPS):
            return True
        if abs(after.current) > max(EXTREME_AMPS, OVER_PEAK * self._peak_amps) and abs(step_amps) > EXTREME_AMPS:
            return False
        return abs((after.voltage - before.voltage) / step_amps) > MIN_SAG_PER_AMP * high_v

    def _believe(self, reading: Reading) -> None:
        if self._last and abs(reading.current) > self._peak_amps:  # of two in a row, so that an inrush sets no peak
            self._peak_amps = max(self._peak_amps, min(abs(reading.current), abs(self._last.current)))
        self._last = reading


def wild_rows(volts: Floats, amps: Floats) -> NDArray[np.bool_]:
    """Marks what a `WildFilter` drops from a series. For speed it sees only the rows around each leap."""
    suspect = (volts > EXTREME_V) | (np.abs(amps) > EXTREME_AMPS)
    suspect[1:] |= np.maximum(volts[1:], volts[:-1]) > MAX_RATIO * np.minimum(volts[1:], volts[:-1])
    suspect[1:] |= np.abs(np.diff(amps)) > ORDINARY_AMPS
    wild = suspect.copy()
    for shift in range(1, 2 * LASTING_READINGS):
        wild[shift:] |= suspect[:-shift]
        wild[:-shift] |= suspect[shift:]
    rows, wild_filter = np.flatnonzero(wild), WildFilter()
    for row, row_volts, row_amps in zip(rows.tolist(), volts[rows].tolist(), amps[rows].tolist(), strict=True):
        for settled in wild_filter.sift(Reading(row, row_volts, row_amps)):  # the row's number stands for its time
            if isinstance(settled, Reading):
                wild[int(settled.time_s)] = False
    return wild


def _is_stuck(run: Sequence[Reading]) -> bool:
    """An extreme value that never changes a digit is a register's end, however long it lasts."""
    _, volts, amps = zip(*run, strict=True)
    return bool(min(volts) == max(volts) > EXTREME_V or (min(amps) == max(amps) and abs(amps[0]) > EXTREME_AMPS))


def _wild(reading: Reading) -> Dropped:
    return Dropped(f"a wild reading: {reading.voltage:g} V, {reading.current:g} A")
