"""Readings as one mean for each minute, so that what is built on them costs little for a fast sensor."""

import math
from typing import NamedTuple

import numpy as np

from ...drivers.durations import MINUTE_S
from ...drivers.reading import Measures, State
from ...drivers.recording import Floats, States

DAY_MINUTES = 1440


class Minute(NamedTuple):
    number: int  # since 1970
    volts: float
    amps: float
    state: int  # at its last reading
    rise_amps: float = 0.0  # the largest from one reading to the next: a pump stops at once, where the sun takes time


class MinuteMeans:
    """A minute is given out with the first reading of a later one. `step` and `run` agree, and can be mixed."""

    def __init__(self, measures: Measures = "net") -> None:
        self._unsigned = measures != "net"  # then any current is taken for a drain
        self._number, self._state = 0, int(State.UNKNOWN)
        self._count, self._volts, self._amps, self._rise_amps = 0, 0.0, 0.0, 0.0
        self._last_amps = math.inf

    def step(self, time_s: float, volts: float, amps: float, state: int) -> Minute | None:
        if self._unsigned:
            amps = -abs(amps)
        rise_amps, self._last_amps = amps - self._last_amps, amps
        return self._add(time_s, volts, amps, rise_amps, state, 1)

    def run(self, times: Floats, volts: Floats, amps: Floats, states: States) -> list[tuple[int, Minute]]:
        """Each minute that ends, after the row that ends it."""
        if not len(times):
            return []
        amps = -abs(amps) if self._unsigned else amps
        firsts = np.flatnonzero(np.diff(times // MINUTE_S, prepend=-1))
        ends = np.append(firsts[1:], len(times))
        sums = (np.add.reduceat(column, firsts) for column in (volts, amps))
        rises, self._last_amps = np.maximum.reduceat(np.diff(amps, prepend=self._last_amps), firsts), float(amps[-1])
        columns = (column.tolist() for column in (firsts, times[firsts], *sums, rises, states[ends - 1], ends - firsts))
        return [(row, minute) for row, *part in zip(*columns, strict=True) if (minute := self._add(*part))]

    def unfinished(self) -> Minute | None:
        if not (count := self._count):
            return None
        return Minute(self._number, self._volts / count, self._amps / count, int(self._state), self._rise_amps)

    def _add(self, time_s: float, volts: float, amps: float, rise_amps: float, state: int, count: int) -> Minute | None:
        """`volts` and `amps` are sums over `count` readings."""
        number, ended = int(time_s // MINUTE_S), None
        if number != self._number:
            ended = self.unfinished()
            self._number, self._count, self._volts, self._amps, self._rise_amps = number, 0, 0.0, 0.0, 0.0
        self._count += count
        self._volts += volts
        self._amps += amps
        if rise_amps > self._rise_amps:
            self._rise_amps = rise_amps
        self._state = state
        return ended
