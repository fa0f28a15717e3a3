"""Which steps in the current could be the pump changing its source, and which are only clouds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...drivers.reading import State
from ...drivers.recording import Floats
from ..store import summaries
from ..store.blocks import Samples
from ..store.database import Database
from ..times import DAY_S
from . import steps

PUMP_SIZED = 0.8  # the least likeness to the pump's step
STILL = 0.25  # of a step: a cloud's edge moves by more than this in the readings beside it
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

    @staticmethod
    def join(parts: list["Candidates"]) -> "Candidates":
        return Candidates._make(map(np.concatenate, zip(*parts, strict=True)))


def among(db: Database, near: Samples) -> Candidates:
    changes_a = np.diff(near.amps).round(3)
    ways = np.sign(changes_a)
    if len(changes_a) and _is_unsigned(db, near):
        changes_a, ways = _with_signs(near)
    rows, pump_a = steps.large(db, changes_a)
    padded_a = np.pad(changes_a, 2)
    second_last_a, last_a, own_a, next_a, second_next_a = (padded_a[rows + offset] for offset in range(5))
    likeness, abrupt = steps.likeness(own_a, pump_a), np.maximum(abs(last_a), abs(next_a)) < STILL * abs(own_a)
    # A reading that is a mean, or that caught the motor starting, spreads a switch over two changes.
    for both_a, before_a, after_a in ((last_a + own_a, second_last_a, next_a), (own_a + next_a, last_a, second_next_a)):
        alone = (np.maximum(abs(before_a), abs(after_a)) < STILL / 2 * abs(both_a)) & (both_a * own_a > 0)
        likeness, abrupt = np.maximum(likeness, alone * steps.likeness(both_a, pump_a)), abrupt | alone
    return Candidates(near.times[rows + 1], abs(own_a), ways[rows], likeness, abrupt)


def _is_unsigned(db: Database, near: Samples) -> bool:
    """Every other kind of sensor is stored with a drain negative, and some drain comes within days."""
    days = summaries.read(db, DAY_S, near.times[0] - SIGN_DAYS * DAY_S, near.times[-1] + SIGN_DAYS * DAY_S)
    return bool(min(near.amps.min(), days.amps.lows.min(initial=0)) > -steps.MIN_STEP_A)


def _with_signs(near: Samples) -> tuple[Floats, Floats]:
    """The changes that an unsigned sensor hides, and their ways. The voltage moves with the true current."""
    changes_a, changes_v = np.diff(near.amps).round(3), np.diff(near.volts)
    noise_v = np.sort(abs(changes_v))[len(changes_v) // 2]
    shown = abs(changes_v) > max(steps.NOISE_FACTOR * noise_v, 0.01)
    sizes_a = abs(changes_a)
    if (both := shown & (sizes_a >= steps.MIN_STEP_A)).any():
        ohms = np.sort(abs(changes_v[both]) / sizes_a[both])[(both.sum() - 1) // 2]
        through_zero_a = near.amps[1:] + near.amps[:-1]  # from 4 A in to 4 A out reads as no change
        sizes_a = np.where(shown & (abs(changes_v) / ohms > (sizes_a + through_zero_a) / 2), through_zero_a, sizes_a)
    return np.copysign(sizes_a, np.where(shown, changes_v, changes_a)), np.sign(changes_v) * shown
