"""Plays a recorded file as if it were a sensor."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, ClassVar

from msgspec import Meta, field
from msgspec.structs import replace

from ..errors import ConfigError, InputError
from ..reading import Reading
from ..recording import Recording
from ..sensor import Frame, Sensor, SensorSettings
from .options import NO_COLUMN, ReadOptions
from .reader import stream_recording

BATCH = 500  # few enough that the loop looks up between batches
MAX_WAIT_S = 1.0


class Settings(SensorSettings, kw_only=True, frozen=True):
    file: Path
    speed: Annotated[float, Meta(gt=0)] | None = None  # 1 is real time; by default, as fast as possible
    format: ReadOptions = field(default_factory=ReadOptions)

    own_clock: ClassVar[bool] = True

    def open(self) -> Sensor:
        return Replay(self)


class Replay:
    def __init__(
        self,
        settings: Settings,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], object] = time.sleep,
    ) -> None:
        self._speed, self._clock, self._sleep = settings.speed, clock, sleep
        self._days = stream_recording(settings.file, replace(settings.format, state_column=NO_COLUMN))
        try:
            self._left: Recording = next(self._days)
        except InputError as error:
            hint = " (here, as a key under [sensor.format])" if " --" in str(error) else ""
            raise ConfigError(f"`sensor.file` {error}{hint}") from error
        except OSError as error:
            raise ConfigError(f"`sensor.file` {settings.file}: {error.strerror}") from error
        self._first_s, self._started_s = float(self._left.times[0]), clock()

    def read(self) -> Sequence[Frame]:
        if not len(self._left):
            self._left = next(self._days, self._left)
        if not len(self._left):
            raise EOFError
        count = BATCH
        if self._speed:
            due_s = self._started_s + (self._left.times[:BATCH] - self._first_s) / self._speed
            self._sleep(min(max(due_s[0] - self._clock(), 0), MAX_WAIT_S))
            count = int(due_s.searchsorted(self._clock(), "right"))
        batch, self._left = self._left[:count], self._left[count:]
        return list(map(Reading, batch.times.tolist(), batch.volts.tolist(), batch.amps.tolist()))

    def close(self) -> None:
        self._days.close()
