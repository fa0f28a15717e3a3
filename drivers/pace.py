"""How long a sensor may be quiet before it counts as silent, learned from the waits between its readings."""

from collections import deque
from statistics import median_high

SILENT_AFTER_INTERVALS = 5
MIN_SILENCE_S = 5.0
REMEMBERED = 9
ROUND_S, LEAST_ROUNDS = 3.0, 4


class Pace:
    """Some sensors send in bursts, so the waits are also taken in rounds of a few seconds, by the longest in each."""

    def __init__(self) -> None:
        self._waits_s: deque[float] = deque(maxlen=REMEMBERED)
        self._rounds_s: deque[float] = deque(maxlen=REMEMBERED)
        self._elapsed_s = self._longest_s = self._between_bursts_s = 0.0

    @property
    def is_known(self) -> bool:
        return bool(self._waits_s)

    def add(self, wait_s: float) -> float:
        """Returns the longest wait that is no silence."""
        self._waits_s.append(wait_s)
        self._elapsed_s, self._longest_s = self._elapsed_s + wait_s, max(self._longest_s, wait_s)
        if self._elapsed_s >= ROUND_S:
            self._rounds_s.append(self._longest_s)
            self._elapsed_s = self._longest_s = 0.0
            if len(self._rounds_s) >= LEAST_ROUNDS:
                self._between_bursts_s = median_high(self._rounds_s)
        return max(SILENT_AFTER_INTERVALS * max(median_high(self._waits_s), self._between_bursts_s), MIN_SILENCE_S)
