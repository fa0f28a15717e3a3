"""Runs any driver: opening, pace, time stamps, calibration, bad values and silence are all settled here."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Sequence

from .errors import ConfigError, SensorError
from .pace import Pace
from .reading import MAX_AMPS, MAX_VOLTS, MILLI, Reading, signed_amps
from .sensor import Dropped, Frame, Sensor, SensorSettings
from .wild import WildFilter

log = logging.getLogger(__name__)

POLL_S = 1.0
FIRST_SILENCE_S = 30.0  # until the sensor has shown its pace
WARN_EVERY_S = 3600.0  # a loose wire must not fill the journal
MIN_VOLTS = -1.0  # an idle input reads a little below zero
MAX_AHEAD_MS = 30_000  # readings are stamped a millisecond apart, so a flood would run ahead of the clock
FIRST_REOPEN_S, LONGEST_REOPEN_S = 60.0, 960.0


def steady_clock() -> Callable[[], float]:
    """A clock that starts at the wall clock's time and never steps."""
    offset = time.time() - time.monotonic()
    return lambda: time.monotonic() + offset


class Sampler:
    def __init__(
        self,
        settings: SensorSettings,
        sleep: Callable[[float], object] = time.sleep,
        quiet: bool = False,
        keep_sign: bool = False,
    ) -> None:
        """`keep_sign` leaves a drain's sign as the sensor sent it, for finding the sensor's zero."""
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
        self._pace = Pace()
        self._keep_sign = keep_sign
        self._filter = WildFilter()
        self._stamp_ms: int | None = None  # of the last reading, believed or not
        self._heard_s = self._due_s = self._opened_s = self._clock()
        self._reopen_after_s = FIRST_REOPEN_S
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
        if self.settings.can_stall:
            self._close_if_stalled()
        try:
            if not self._sensor:
                self._sensor, self._opened_s = self.settings.open(), self._clock()
            frames = self._sensor.read()
        except EOFError:
            self.finished = True
            return self._count(self._filter.drop_held())
        except (SensorError, ConfigError) as error:
            self.close()  # at once, or a USB adapter comes back under a new name
            if isinstance(error, ConfigError) and (self.settings.own_clock or not self.last):
                raise
            self._fail(str(error))
            return []
        if self.failures:
            self.failures, self.problem = 0, None
        return self._count(settled for frame in frames for settled in self._sift(frame))

    def close(self) -> None:
        sensor, self._sensor = self._sensor, None
        if sensor:
            sensor.close()

    def _wait_for_turn(self) -> None:
        now = self._clock()
        self._sleep(max(self._due_s - now, 0))
        self._due_s = max(self._due_s, now) + POLL_S

    def _close_if_stalled(self) -> None:
        """Opening restarts an Arduino, so each wait is twice the last, until a slow one has had time to speak."""
        quiet_s = self._clock() - max(self._heard_s, self._opened_s)
        if self._sensor and quiet_s > max(self._reopen_after_s, self.silence_s):
            self._warn("No reading for %.0f s, so the port is opened again", quiet_s)
            self._reopen_after_s = min(2 * self._reopen_after_s, LONGEST_REOPEN_S)
            self.close()

    def _fail(self, reason: str) -> None:
        if not self.failures:
            self._warn("Sensor failed, and is tried again every second: %s", reason)
        self.failures += 1
        self.problem = reason

    def _warn(self, message: str, detail: object) -> None:
        if self._clock() >= self._warn_after_s:
            self._warn_after_s = self._clock() + WARN_EVERY_S
            log.warning(message, detail)

    def _sift(self, frame: Frame) -> Sequence[Reading | Dropped]:
        """Calibrate and stamp a frame, and return the readings that are settled by it."""
        if isinstance(frame, Dropped):
            return (frame,)
        settings = self.settings
        voltage = frame.voltage * settings.voltage_gain + settings.voltage_offset
        current = frame.current * settings.current_gain + settings.current_offset
        if not (MIN_VOLTS <= voltage <= MAX_VOLTS and abs(current) <= MAX_AMPS):  # NaN fails too
            return (Dropped(f"impossible value: {voltage:g} V, {current:g} A"),)
        current = round(current * MILLI) * (-1 if settings.invert_current else 1) / MILLI
        if not self._keep_sign:
            current = signed_amps(current, settings.measures)
        time_ms = round((frame.time_s if isinstance(frame, Reading) else self._clock()) * MILLI)
        if self._stamp_ms is not None:
            if self._stamp_ms - time_ms >= MAX_AHEAD_MS and not settings.own_clock:
                return (Dropped("over 1,000 readings a second. Send about one"),)
            time_ms = max(time_ms, self._stamp_ms + 1)  # a burst keeps its order
            learned_s = self._pace.add((time_ms - self._stamp_ms) / MILLI)
            self.silence_s = settings.silent_after_s or learned_s
        self._stamp_ms = time_ms
        return self._filter.sift(Reading(time_ms / MILLI, round(voltage * MILLI) / MILLI, current))

    def _count(self, settled: Iterable[Reading | Dropped]) -> list[Reading]:
        readings = []
        for item in settled:
            if isinstance(item, Dropped):
                self.dropped += item.frames
                self.problem = self.last_drop = item.reason
            else:
                readings.append(item)
                self.last, self.problem = item, None
        if readings:
            self._heard_s = self._clock()
            if self._pace.is_known:  # from now on `silence_s` protects a slow sensor
                self._reopen_after_s = FIRST_REOPEN_S
        return readings
