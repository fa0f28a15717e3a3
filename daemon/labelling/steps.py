"""Pump-sized steps in the stored current: where a switch may have happened."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...drivers.recording import Floats
from ..store import flips, samples
from ..store.blocks import Samples
from ..store.database import Database

SNAP_S = 15 * 60
SETTLING_S = 10  # steps this near a switch belong to it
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
    sizes = sorted(abs(flip.current - flip.before_a) for flip in flips.latest_switches(db, RECENT))
    seen = [size for size in sizes if size >= MIN_STEP_A]  # some sensors show no step at a switch in sunshine
    return seen[len(seen) // 2] if 3 * len(seen) > len(sizes) else None


def pump_volts(db: Database) -> float:
    """The usual step in the voltage at recent flips, or zero."""
    sizes = sorted(abs(flip.voltage - flip.before_v) for flip in flips.latest_switches(db, RECENT))
    return sizes[len(sizes) // 2] if sizes else 0.0


def find(db: Database, since_s: float, until_s: float) -> Steps:
    return among(db, samples.read(db, since_s, until_s))


def among(db: Database, near: Samples) -> Steps:
    changes_a = np.diff(near.amps).round(3)
    rows, pump_a = large(db, changes_a)
    return Steps(near.times[rows + 1], changes_a[rows], likeness(changes_a[rows], pump_a))


def large(db: Database, changes_a: Floats) -> tuple[NDArray[np.intp], float]:
    """Which changes are steps, and the pump's step. With no flips to go by, that is the largest here."""
    if not len(sizes := np.abs(changes_a)):
        return np.flatnonzero(sizes), MIN_STEP_A
    pump_a, noise_a = pump_amps(db), np.sort(sizes)[(len(sizes) - 1) // 2]
    least_a = pump_a * LEAST_SHARE if pump_a else max(sizes.max() / 2, NOISE_FACTOR * noise_a)
    return np.flatnonzero(sizes >= max(least_a, MIN_STEP_A)), pump_a or max(sizes.max(), MIN_STEP_A)


def likeness(changes_a: Floats, size_a: float) -> Floats:
    """The smaller over the larger."""
    shares: Floats = np.minimum(np.abs(changes_a), size_a) / np.maximum(np.abs(changes_a), size_a)
    return shares
