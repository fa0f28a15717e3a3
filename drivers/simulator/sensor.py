"""The simulated pond as a sensor, with its own clock."""

import math
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from ..errors import SensorError
from ..reading import Reading
from ..sensor import Dropped, Frame, SensorSettings
from .plant import Plant
from .readings import simulate_days

Fault = Literal["corrupt", "nan", "spike", "gap", "unplug"]

GAP_READINGS = 60
MAX_BATCH = 500
BATCH_S = 0.02  # sped up, readings come in batches, since a sleep for each would set the pace
MAX_WAIT_S = 1.0


class Settings(SensorSettings, kw_only=True, frozen=True):
    seed: Annotated[int, Meta(ge=0)] = 0  # picks the weather
    speed: Annotated[float, Meta(ge=0)] = 1.0  # simulated seconds a second; 0 never sleeps
    interval_s: Annotated[float, Meta(ge=0.1, le=3600)] = 1.0
    start: Annotated[float, Meta(ge=0, le=1e11)] | None = None  # Unix seconds; by default, now
    days: Annotated[float, Meta(gt=0)] | None = None  # by default, for ever
    faults: tuple[Fault, ...] = ()
    fault_every: Annotated[int, Meta(ge=1)] = 500  # readings, on average

    own_clock: ClassVar[bool] = True

    def open(self) -> "SimulatedPond":
        return _unplugged.pop(self, None) or SimulatedPond(self)


# The pond goes on while its sensor is unplugged, so the next `open` must find the same one.
_unplugged: dict[Settings, "SimulatedPond"] = {}


class SimulatedPond:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._readings = _readings(settings)
        self._random = Random(settings.seed)
        self._due_s = time.monotonic()
        self._pulled_out = False

    def read(self) -> Sequence[Frame]:
        if self._pulled_out:
            self._pulled_out = False
            _unplugged[self._settings] = self
            raise SensorError("the simulated sensor was unplugged")
        speed, interval_s = self._settings.speed, self._settings.interval_s
        count = min(math.ceil(BATCH_S * speed / interval_s), MAX_BATCH) if speed else MAX_BATCH
        if speed:
            wait_s = self._due_s - time.monotonic()
            time.sleep(min(max(wait_s, 0), MAX_WAIT_S))
            if wait_s > MAX_WAIT_S:
                return []
            self._due_s += count * interval_s / speed
        readings = list(islice(self._readings, count))
        if not readings:
            raise EOFError
        faults = self._settings.faults
        if faults and self._random.random() < count / self._settings.fault_every:
            return [*readings[:-1], *self._spoil(readings[-1], self._random.choice(faults))]
        return readings

    def close(self) -> None:
        """There is no device to release."""

    def _spoil(self, reading: Reading, fault: Fault) -> list[Frame]:
        match fault:
            case "corrupt":
                return [Dropped("simulated corrupt frame")]
            case "nan":
                return [reading._replace(current=math.nan)]
            case "spike":
                return [reading._replace(voltage=65535.0)]
            case "gap":
                lost = list(islice(self._readings, GAP_READINGS))
                self._due_s += len(lost) * self._settings.interval_s / (self._settings.speed or math.inf)
                return []
            case "unplug":
                self._pulled_out = True
                return [reading]


def _readings(settings: Settings) -> Iterator[Reading]:
    plant = Plant(seed=settings.seed, interval_s=settings.interval_s, measures=settings.measures)
    start_s = time.time() if settings.start is None else settings.start
    for day in simulate_days(plant, settings.days or math.inf, start_s):
        for row in zip(day.times, day.volts, day.amps, strict=True):
            yield Reading(*map(float, row))
