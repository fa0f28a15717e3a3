"""Validation by whole days. Neighbouring readings are near copies, so a random split of rows would flatter."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...drivers.durations import DAY_S
from ...drivers.recording import Floats, Recording

Days = NDArray[np.int64]
FOLDS = 4


def day_of(times: Floats) -> Days:
    return (times // DAY_S).astype(np.int64)


def folds(recordings: Sequence[Recording]) -> list[Days]:
    """The labelled days, dealt into groups to hold out by turns. Empty if there are too few to tell anything."""
    if not all(part.timed for part in recordings):
        return []
    with_state = [
        {day for part in recordings for day in np.unique(day_of(part.times[part.states == state])).tolist()}
        for state in (0, 1)
    ]
    # Days that have both labels come first, so that the first group has both.
    days = sorted(with_state[0] & with_state[1], reverse=True) + sorted(with_state[0] ^ with_state[1])
    groups = [days[first::FOLDS] for first in range(min(FOLDS, len(days)))]
    return [np.array(group, np.int64) for group in groups if all(seen - set(group) for seen in with_state)]
