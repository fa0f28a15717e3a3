"""Many readings as columns, with their labels."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
States = NDArray[np.int8]

STOPPED = 2  # beside the numbers of `State`, one that only a label can have: the pump was not running


@dataclass(frozen=True)
class Recording:
    """Valid readings in time order. `states` holds labels, never guesses: -1 where there is none."""

    times: Floats
    volts: Floats
    amps: Floats
    states: States
    timed: bool = True  # False for a file with no time column, whose times are only row numbers

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | NDArray[np.bool_] | NDArray[np.intp]) -> "Recording":
        return Recording(self.times[rows], self.volts[rows], self.amps[rows], self.states[rows], self.timed)

    @staticmethod
    def join(parts: Iterable["Recording"]) -> "Recording":
        all_parts = [Recording(np.empty(0), np.empty(0), np.empty(0), np.empty(0, np.int8)), *parts]
        return Recording(
            np.concatenate([part.times for part in all_parts]),
            np.concatenate([part.volts for part in all_parts]),
            np.concatenate([part.amps for part in all_parts]),
            np.concatenate([part.states for part in all_parts]),
            all(part.timed for part in all_parts),
        )
