"""Readings as one mean for each minute, so that what is built on them costs little for a fast sensor."""

from typing import NamedTuple

import numpy as np

from ...drivers.reading import State
from ...drivers.recording import Floats, States

MINUTE_S = 60
DAY_MINUTES = 1440


class Minute(NamedTuple):
    number: int  # since 1970
    volts: float
    amps: float
    state: int  # at its last reading


class MinuteMeans:
    """A minute is given out with the first reading of a later one. `step` and `run` agree, and can be mixed."""

    def __init__(self) -> None:
        self._number, self._state = 0, int(State.UNKNOWN)
        self._count, self._volts, self._amps = 0, 0.0, 0.0

    def step(self, time_s: float, volts: float, amps: float, state: int, count: int = 1) -> Minute | None:
        """`volts` and `amps` are sums over `count` readings."""
        number, ended = int(time_s // MINUTE_S), None
        if number != self._number:
            ended = self.unfinished()
            self._number, self._count, self._volts, self._amps = number, 0, 0.0, 0.0
        self._count += count
        self._volts += volts
        self._amps += amps
        self._state = state
        return ended

    def run(self, times: Floats, volts: Floats, amps: Floats, states: States) -> list[tuple[int, Minute]]:
        """Each minute that ends, after the row that ends it."""
        if not len(times):
            return []
        firsts = np.flatnonzero(np.diff(times // MINUTE_S, prepend=-1))
        ends = np.append(firsts[1:], len(times))
        sums = (np.add.reduceat(column, firsts) for column in (volts, amps))
        columns = (column.tolist() for column in (firsts, times[firsts], *sums, states[ends - 1], ends - firsts))
        return [(row, minute) for row, *part in zip(*columns, strict=True) if (minute := self.step(*part))]

    def unfinished(self) -> Minute | None:
        if not self._count:
            return None
        return Minute(self._number, self._volts / self._count, self._amps / self._count, int(self._state))
