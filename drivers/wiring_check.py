"""Notices readings that arrive on time and yet cannot be true: a lost lead, a frozen sensor, a reversed shunt.

No clock and no I/O.
"""

import math
from collections import defaultdict
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from .polarity import PolarityCheck
from .reading import MIN_BATTERY_V, Measures, Reading
from .recording import Floats
from .wild import wild_rows

LOST_LEAD = (
    f"the sensor reads under {MIN_BATTERY_V:g} V, which is no battery. "
    "Check the voltage lead from the battery's positive post, and its fuse"
)
FROZEN = (
    "the reading has not moved by a digit although current flows, so the sensor has frozen. "
    "Turn its power off and on again"
)
REVERSED = (
    "the current reads backwards: the voltage falls while it shows a charge. Set `invert_current = {}` under [sensor] "
    "and restart pondpower. If you swap the shunt's two thin wires instead, restart it too: this then clears "
    "once the battery has clearly charged or drained"
)

FROZEN_S, FROZEN_READINGS = 120.0, 30  # at least both
FLOWING_AMPS = 0.3
STEADY_SHARE = 0.05  # a current that moves by less is steady, and what still changes then is jitter
MIN_JITTER_SHARE = 0.7  # of steady readings, that differ from the one before
JITTER_READINGS, FIRST_JITTER_READINGS = 500, 30


class _Memory(msgspec.Struct):
    reversed: bool = False
    inverted: bool = False  # the setting under which it was found reversed
    frozen_at: tuple[float, float] | None = None  # volts and amps


class WiringCheck:
    def __init__(self, measures: Measures, memory: Any = None, inverted: bool = False) -> None:
        """`memory` is from an earlier `memory()`, and is ignored if damaged. `inverted` is `invert_current`."""
        try:
            earlier = msgspec.convert(memory, _Memory)
        except msgspec.ValidationError:
            earlier = _Memory()
        self._signed, self._inverted = measures == "net", inverted
        self._freeze = _FreezeCheck(earlier.frozen_at)
        self._polarity = PolarityCheck(self._signed and earlier.reversed and earlier.inverted == inverted)
        self._reversed_fault = REVERSED.format("false" if inverted else "true")

    def see(self, reading: Reading, after_gap: bool) -> str | None:
        """Return the fault and its fix, or None if the reading can be trusted."""
        if reading.voltage < MIN_BATTERY_V:
            return LOST_LEAD
        self._freeze.see(reading, after_gap)
        if self._freeze.frozen_at:
            return FROZEN
        if self._signed:
            self._polarity.see(reading)
        return self._reversed_fault if self._polarity.reversed else None

    @property
    def reversed(self) -> bool:
        return self._polarity.reversed

    def memory(self) -> dict[str, Any]:
        return msgspec.structs.asdict(_Memory(self._polarity.reversed, self._inverted, self._freeze.frozen_at))


def impossible_rows(volts: Floats, amps: Floats) -> NDArray[np.bool_]:
    """Marks a series' wild readings and those of a lost lead. Repeats stay, since many loggers fill gaps with them."""
    return (volts < MIN_BATTERY_V) | wild_rows(volts, amps)


class _Jitter(msgspec.Struct):
    readings: int = 0  # of a steady current
    share: float = 0.0  # of them that differed from the one before


class _FreezeCheck:
    """A healthy coarse or smoothed sensor repeats itself, so it must have jittered at this current to be frozen."""

    def __init__(self, frozen_at: tuple[float, float] | None) -> None:
        self.frozen_at = frozen_at
        self._first = Reading(0.0, *(frozen_at or (0.0, 0.0)))  # of the present run of equal readings
        self._repeats = 0
        self._levels: defaultdict[int, _Jitter] = defaultdict(_Jitter)
        self._jittered = False  # when the run began

    def see(self, reading: Reading, after_gap: bool) -> None:
        time_s, volts, amps = reading
        first = self._first
        changed = volts != first.voltage or amps != first.current
        flowing = abs(amps) >= FLOWING_AMPS
        jitter = self._levels[math.frexp(amps)[1]]  # by powers of two, since a pump ripples more than a rest
        if flowing and abs(amps - first.current) <= STEADY_SHARE * abs(amps):
            jitter.readings += 1
            jitter.share += (changed - jitter.share) / min(jitter.readings, JITTER_READINGS)
        if changed:
            self.frozen_at = None
            self._jittered = jitter.readings >= FIRST_JITTER_READINGS and jitter.share >= MIN_JITTER_SHARE
        if changed or after_gap:
            self._first, self._repeats = reading, 0
            return
        self._repeats += 1
        if flowing and self._jittered and self._repeats >= FROZEN_READINGS and time_s - first.time_s >= FROZEN_S:
            self.frozen_at = volts, amps
