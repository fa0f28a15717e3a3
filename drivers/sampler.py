"""Runs any driver: opening, pace, time stamps, calibration, bad values and silence are all settled here."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable

from .errors import ConfigError, SensorError
from .reading import MAX_AMPS, MAX_VOLTS, MILLI, Reading
from .sensor import Dropped, Frame, Sensor, SensorSettings

log = logging.getLogger(__name__)

POLL_S = 1.0
SILENT_AFTER_INTERVALS = 5
MIN_SILENCE_S = 5.0
FIRST_SILENCE_S = 30.0  # until the sensor has shown its pace
WARN_EVERY_S = 3600.0  # a loose wire must not fill the journal
MIN_VOLTS = -1.0  # an idle input reads a little below zero


def steady_clock() -> Callable[[], float]:
    """A clock that starts at the wall clock's time and never steps."""
    offset = time.time() - time.monotonic()
    return lambda: time.monotonic() + offset


class Sampler:
    def __init__(
        self, settings: SensorSettings, sleep: Callable[[float], object] = time.sleep, quiet: bool = False
    ) -> None:
        self.settings = settings
        self.dropped = 0
        self.last_drop: str | None = None  # why the last of them was dropped
        self.failures = 0  # in a row, of the device itself
        self.problem: str | None = None  # why the last try gave no reading
        self.finished = False
        self.last: Reading | None = None
        self.silence_s = settings.silent_after_s or FIRST_SILENCE_S  # a longer wait between readings is a gap
        self._clock, self._sleep = steady_clock(), sleep
        self._sensor: Sensor | None = None
        self._intervals: deque[float] = deque(maxlen=9)
        self._heard_s = self._due_s = self._clock()
        self._warn_after_s = math.inf if quiet else -math.inf

    def now(self) -> float:
        """The time on the readings' own scale, which never steps."""
        return self.last.time_s if self.settings.own_clock and self.last else self._clock()

    @property
    def silent(self) -> bool:
        return self._clock() - self._heard_s > self.silence_s

    def read(self) -> list[Reading]:
        """Return the good readings that have arrived, in under two seconds.

        Only a ConfigError escapes, and from a device only before its first reading: settings that worked are not wrong.
        """
        if self.settings.polled or self.failures:
            self._wait_for_turn()
        try:
            self._sensor = self._sensor or self.settings.open()
            frames = self._sensor.read()
        except EOFError:
            self.finished = True
            return []
        except (SensorError, ConfigError) as error:
            self.close()  # at once, or a USB adapter comes back under a new name
            if isinstance(error, ConfigError) and (self.settings.own_clock or not self.last):
                raise
            self._fail(str(error))
            return []
        if self.failures:
            self.failures, self.problem = 0, None
        return [reading for frame in frames if (reading := self._accept(frame))]

    def close(self) -> None:
        sensor, self._sensor = self._sensor, None
        if sensor:
            sensor.close()

    def _wait_for_turn(self) -> None:
        now = self._clock()
        self._sleep(max(self._due_s - now, 0))
        self._due_s = max(self._due_s, now) + POLL_S

    def _fail(self, reason: str) -> None:
        if not self.failures and self._clock() >= self._warn_after_s:
            self._warn_after_s = self._clock() + WARN_EVERY_S
            log.warning("Sensor failed, and is tried again every second: %s", reason)
        self.failures += 1
        self.problem = reason

    def _accept(self, frame: Frame) -> Reading | None:
        if isinstance(frame, Dropped):
            return self._drop(frame.reason)
        settings = self.settings
        voltage = frame.voltage * settings.voltage_gain + settings.voltage_offset
        current = frame.current * settings.current_gain + settings.current_offset
        if not (MIN_VOLTS <= voltage <= MAX_VOLTS and abs(current) <= MAX_AMPS):  # NaN fails too
            return self._drop(f"impossible value: {voltage:g} V, {current:g} A")
        self._heard_s = self._clock()
        time_ms = round((frame.time_s if isinstance(frame, Reading) else self._heard_s) * MILLI)
        if self.last:
            time_ms = max(time_ms, round(self.last.time_s * MILLI) + 1)  # a burst keeps its order
            self._learn_pace(time_ms / MILLI - self.last.time_s)
        milliamps = round(current * MILLI) * (-1 if settings.invert_current else 1)
        self.last = Reading(time_ms / MILLI, round(voltage * MILLI) / MILLI, milliamps / MILLI)
        self.problem = None
        return self.last

    def _drop(self, reason: str) -> Reading | None:
        self.dropped += 1
        self.problem = self.last_drop = reason
        return None

    def _learn_pace(self, interval_s: float) -> None:
        self._intervals.append(interval_s)
        usual_s = sorted(self._intervals)[len(self._intervals) // 2]
        self.silence_s = self.settings.silent_after_s or max(SILENT_AFTER_INTERVALS * usual_s, MIN_SILENCE_S)
