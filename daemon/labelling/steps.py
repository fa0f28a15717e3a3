"""Pump-sized steps in the stored current: where a switch may have happened."""

from typing import NamedTuple

import numpy as np

from ...drivers.reading import State
from ...drivers.recording import Floats
from ..store import flips, samples
from ..store.blocks import Samples
from ..store.database import Database
from ..store.units import just_after

SNAP_S = 15 * 60
RECENT = 40  # flips
MIN_STEP_A = 0.2
LEAST_SHARE = 0.35  # of the pump's step: a winter pump may be half the size
NOISE_FACTOR = 8


class Steps(NamedTuple):
    times_s: Floats  # of the first sample after each
    changes_a: Floats
    likeness: Floats  # how like the pump's its size is, up to 1


def pump_amps(db: Database) -> float | None:
    """The usual step at recent flips."""
    sizes = sorted(abs(flip.current - flip.before_a) for flip in flips.latest(db, RECENT) if flip.cause == "switch")
    usual_a = sizes[len(sizes) // 2] if sizes else 0
    return usual_a if usual_a >= MIN_STEP_A else None


def find(db: Database, since_s: float, until_s: float) -> Steps:
    return among(db, samples.read(db, since_s, until_s))


def among(db: Database, near: Samples) -> Steps:
    changes_a = np.diff(near.amps).round(3)
    if not len(sizes := np.abs(changes_a)):
        return Steps(sizes, sizes, sizes)
    pump_a, noise_a = pump_amps(db), np.sort(sizes)[(len(sizes) - 1) // 2]
    least_a = pump_a * LEAST_SHARE if pump_a else max(sizes.max() / 2, NOISE_FACTOR * noise_a)
    found = np.flatnonzero(sizes >= max(least_a, MIN_STEP_A))
    ratios = sizes[found] / (pump_a or sizes.max())
    return Steps(near.times[found + 1], changes_a[found], np.minimum(ratios, 1 / ratios))


def snap(db: Database, time_s: float, to: State, earlier_s: float = SNAP_S, later_s: float = SNAP_S) -> float:
    """The likeliest step near a rough time for a switch `to` a state, or that time if there is none."""
    near = find(db, time_s - earlier_s - SNAP_S, just_after(time_s + later_s))
    usual_way = sum(np.sign(f.current - f.before_a) * (1 if f.state == to else -1) for f in flips.latest(db, RECENT))
    contrary = near.changes_a * usual_way < 0
    scores = near.likeness**2 / (1 + np.abs(near.times_s - time_s) / (SNAP_S / 2)) * np.where(contrary, 0.1, 1)
    scores[near.times_s < time_s - earlier_s] = 0
    return float(near.times_s[scores.argmax()]) if scores.any() else time_s
