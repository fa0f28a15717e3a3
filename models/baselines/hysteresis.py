"""The best that fixed limits can do: the yardstick in `evaluate`. The daemon never uses it."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ...drivers.reading import Measures
from ...drivers.recording import Floats, Recording, States
from ..recurrence import latch

SEARCH_ROWS = 20_000


class Hysteresis(NamedTuple):
    """Battery above `on_volts` or on a drain over `drain_amps`; else grid below `off_volts`; else as before."""

    on_volts: float
    off_volts: float
    drain_amps: float
    signed: bool

    def run(self, volts: Floats, amps: Floats) -> States:
        battery = (volts > self.on_volts) | ((-amps if self.signed else np.abs(amps)) > self.drain_amps)
        return np.asarray(latch(battery, battery | (volts < self.off_volts), False), np.int8)


def tune_hysteresis(recording: Recording, measures: Measures) -> Hysteresis:
    """A coarse grid of limits, then a finer search along each."""
    rows = recording[:: len(recording) // SEARCH_ROWS + 1]
    labelled = rows.states >= 0

    def mistakes(rule: Hysteresis) -> int:
        return int(np.count_nonzero((rule.run(rows.volts, rows.amps) != rows.states) & labelled))

    volts = np.quantile(rows.volts, np.linspace(0, 1, 161)).tolist()
    amps = np.linspace(0, np.abs(rows.amps).max(), 41)[1:].tolist()
    grid = product(volts[::16], volts[::16], [*amps[:12:3], amps[-1]], [measures == "net"])
    best = min(map(Hysteresis._make, grid), key=mistakes)
    sweeps: list[tuple[str, list[Any]]] = [("on_volts", volts), ("off_volts", volts), ("drain_amps", amps)]
    for name, values in 2 * sweeps:
        best = min([best, *(best._replace(**{name: value}) for value in values)], key=mistakes)
    return best
