"""The vocabulary that every layer shares. Volts, amps (positive while charging) and Unix seconds."""

from enum import IntEnum
from typing import Any, Literal, NamedTuple, TypeVar

Amps = TypeVar("Amps", float, Any)  # one value, or an array

# net: a signed shunt at the battery. load: a shunt in the inverter's cable.
# magnitude, discharge: at the battery, but losing the sign, or reading zero while charging.
Measures = Literal["net", "load", "magnitude", "discharge"]
UNSIGNED: tuple[Measures, ...] = ("magnitude", "discharge")  # sunshine can hide the pump from these

# A value past these is a fault of the sensor, not a fact about the battery.
MAX_VOLTS = 1000.0
MAX_AMPS = 2000.0
MIN_BATTERY_V = 2.0  # one lithium cell, run flat, still has more

# Readings are rounded to whole milliseconds, millivolts and milliamps as they come in, as `round(x * MILLI) / MILLI`,
# so that the store loses nothing and a replay decides as the live loop did.
MILLI = 1000


class State(IntEnum):
    """What feeds the pump. Arrays hold these numbers; `word` is what users see."""

    UNKNOWN = -1
    GRID = 0
    BATTERY = 1

    @property
    def word(self) -> str:
        return self.name.lower()


class Reading(NamedTuple):
    time_s: float
    voltage: float
    current: float


def signed_amps(amps: Amps, measures: Measures) -> Amps:
    """A `load` or `discharge` sensor sees only a drain, which is negative whatever sign the sensor sends."""
    return 0.0 - abs(amps) if measures in ("load", "discharge") else amps
