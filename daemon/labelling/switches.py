"""Which steps in the current could be the pump changing its source, and which are only clouds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...drivers.durations import DAY_S
from ...drivers.reading import State
from ...drivers.recording import Floats
from ..store import summaries
from ..store.blocks import Samples
from ..store.database import Database
from . import steps

PUMP_SIZED = 0.8  # the least likeness to the pump's step
STILL = 0.25  # of a step: a cloud's edge moves by more than this in the readings beside it
ENOUGH_STEPS = 5  # to measure the battery's resistance by
SIGN_DAYS = 7  # each way

Mask = NDArray[np.bool_]


class Candidates(NamedTuple):
    """Steps, with what tells a switch from a cloud."""

    times_s: Floats
    sizes_a: Floats
    ways: Floats  # -1 as the battery takes the pump on, 1 as it is relieved of it, 0 if the readings do not show
    likeness: Floats
    abrupt: Mask

    @property
    def plain(self) -> Mask:
        return self.likeness >= PUMP_SIZED

    def towards(self, state: State) -> Mask:
        return self.ways <= 0 if state == State.BATTERY else self.ways >= 0

    def where(self, wanted: Mask) -> "Candidates":
        return Candidates._make(column[wanted] for column in self)

    def between(self, after_s: float, before_s: float) -> "Candidates":
        return self.where((self.times_s > after_s) & (self.times_s < before_s))

    @staticmethod
    def join(parts: list["Candidates"]) -> "Candidates":
        return Candidates._make(map(np.concatenate, zip(*parts, strict=True)))


def among(db: Database, near: Samples) -> Candidates:
    changes_a, ways = _true_changes(db, near)
    rows, pump_a = steps.large(db, changes_a)
    padded_a = np.pad(changes_a, 2)
    second_last_a, last_a, own_a, next_a, second_next_a = (padded_a[rows + offset] for offset in range(5))
    likeness, abrupt = steps.likeness(own_a, pump_a), np.maximum(abs(last_a), abs(next_a)) < STILL * abs(own_a)
    # A reading that is a mean, or that caught the motor starting, spreads a switch over two changes.
    for both_a, before_a, after_a in ((last_a + own_a, second_last_a, next_a), (own_a + next_a, last_a, second_next_a)):
        alone = (np.maximum(abs(before_a), abs(after_a)) < STILL / 2 * abs(both_a)) & (both_a * own_a > 0)
        likeness, abrupt = np.maximum(likeness, alone * steps.likeness(both_a, pump_a)), abrupt | alone
    return Candidates(near.times[rows + 1], abs(own_a), ways[rows], likeness, abrupt)


def _true_changes(db: Database, near: Samples) -> tuple[Floats, Floats]:
    """The changes in the battery's current, and their ways. Where the sensor hides them, the voltage tells."""
    changes_a, changes_v = np.diff(near.amps).round(3), np.diff(near.volts)
    if not len(changes_a):
        return changes_a, changes_a
    noise_v = np.sort(abs(changes_v))[len(changes_v) // 2]
    changes_v *= abs(changes_v) > max(steps.NOISE_FACTOR * noise_v, 0.01)
    _, pump_a = steps.large(db, changes_a)
    # The readings show the kind of sensor, which may have changed since: all but an unsigned one store a drain as
    # negative, and one that reads only drains stores nothing else.
    days = summaries.read(db, DAY_S, near.times[0] - SIGN_DAYS * DAY_S, near.times[-1] + SIGN_DAYS * DAY_S).amps
    if days.lows.min(initial=near.amps.min()) > -steps.MIN_STEP_A:
        sizes_a = _unsigned_sizes(near.amps, abs(changes_v), pump_a)
        return np.copysign(sizes_a, np.where(changes_v, changes_v, changes_a)), np.sign(changes_v)
    if days.highs.max(initial=near.amps.max()) <= 0 and (pump_v := steps.pump_volts(db)):
        implied_a = changes_v / pump_v * pump_a
        charging = (near.amps[1:] == 0) | (near.amps[:-1] == 0)
        closer = steps.likeness(implied_a, pump_a) > steps.likeness(changes_a, pump_a)
        changes_a = np.where(charging & closer, implied_a, changes_a)
    return changes_a, np.sign(changes_a)


def _unsigned_sizes(amps: Floats, sizes_v: Floats, pump_a: float) -> Floats:
    """From 4 A in to 4 A out reads as no change, so each may be the difference of two readings or their sum."""
    differences_a, sums_a = abs(np.diff(amps)).round(3), amps[1:] + amps[:-1]
    both = (sizes_v > 0) & (differences_a >= steps.MIN_STEP_A)
    if both.sum() >= ENOUGH_STEPS:
        ohms = np.sort(sizes_v[both] / differences_a[both])[(both.sum() - 1) // 2]
        crossed = sizes_v / ohms > (differences_a + sums_a) / 2
    else:
        crossed = (sizes_v > 0) & (steps.likeness(sums_a, pump_a) > steps.likeness(differences_a, pump_a))
    return np.where(crossed, sums_a, differences_a)
