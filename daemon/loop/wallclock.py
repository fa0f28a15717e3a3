"""Maps the sampler's steady time onto the wall clock, which a Pi sets late and may step at any moment."""

import logging
import os
import time
from collections.abc import Callable

from ..clock import clock_is_set
from ..store.corrections import ClockStep

log = logging.getLogger(__name__)

STEP_S = 2.0  # smaller errors are slewed away, on the steady clock too
PROBATION_S = 3600.0  # a step this soon after the start is the clock being set, whatever it claimed


class WallClock:
    def __init__(self, steady: Callable[[], float], own_clock: bool) -> None:
        self.offset_s = 0.0
        self.is_set = own_clock or clock_is_set()
        self.run = self._first_run = int.from_bytes(os.urandom(6))
        self._steady, self._own_clock = steady, own_clock
        self._started_s = steady()

    def now(self) -> float:
        return self._steady() + self.offset_s

    def changed(self) -> bool:
        if self._own_clock:
            return False
        return abs(time.time() - self.now()) > STEP_S or (not self.is_set and clock_is_set())

    def follow(self) -> ClockStep | None:
        """Start a new run at the clock's present time. Returns what to do about earlier ones, if they were wrong."""
        was_wrong = not self.is_set or self._steady() - self._started_s < PROBATION_S
        self.is_set = clock_is_set()
        step_s = round(time.time() - self.now(), 3)
        self.offset_s += step_s
        step = ClockStep(self._first_run, self.run, step_s, self.is_set) if was_wrong else None
        log.info("The clock moved by %+.0f s%s", step_s, ", and earlier times with it" if was_wrong else "")
        self.run += 1
        return step
