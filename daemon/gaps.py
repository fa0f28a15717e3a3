"""Which waits between the rows of a log are gaps, and which are just its pace."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..drivers.pace import MIN_SILENCE_S, SILENT_AFTER_INTERVALS
from ..drivers.recording import Floats

NEIGHBOURS = 15  # waits on each side
REPEATS = 3  # a wait that comes this often among them is the pace there
TIE_S = 0.01  # rows that were stamped alike, as when a fast log has no seconds
LONGEST_S = 7200.0  # so that a few scattered rows do not pass for a steady log


def unbroken(times_s: Floats) -> NDArray[np.bool_]:
    """For each row but the last, whether the next comes without a gap. A log may change its pace."""
    waits_s = np.diff(times_s)
    found: NDArray[np.bool_] = waits_s <= MIN_SILENCE_S
    if not found.all():
        real = waits_s > TIE_S
        around_s = sliding_window_view(np.pad(waits_s[real], NEIGHBOURS, "reflect"), 2 * NEIGHBOURS + 1)
        pace_s = np.partition(around_s[~found[real]], -REPEATS - 1)[:, -REPEATS - 1]  # the wait itself is among them
        found[~found] = waits_s[~found] <= np.minimum(SILENT_AFTER_INTERVALS * pace_s, LONGEST_S)
    return found
