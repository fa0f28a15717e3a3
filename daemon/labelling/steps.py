"""Pump-sized steps in the stored current: where a switch may have happened."""

import numpy as np
from numpy.typing import NDArray

from ...drivers.reading import MILLI, State
from ..store import flips, samples
from ..store.blocks import Ints, Samples
from ..store.database import Database

SNAP_MS = 15 * 60_000
RECENT = 40  # flips
MIN_STEP_MA = 200
LEAST_SHARE = 0.35  # of the pump's step: a winter pump may be half the size
NOISE_FACTOR = 8


def pump_milliamps(db: Database) -> float | None:
    """The usual step at recent flips."""
    sizes = sorted(abs(flip.current - flip.before_a) for flip in flips.latest(db, RECENT) if flip.cause == "switch")
    usual_ma = sizes[len(sizes) // 2] * MILLI if sizes else 0
    return usual_ma if usual_ma >= MIN_STEP_MA else None


def find(db: Database, since_ms: int, until_ms: int) -> tuple[Ints, NDArray[np.float64]]:
    return among(db, samples.read(db, since_ms, until_ms))


def among(db: Database, near: Samples) -> tuple[Ints, NDArray[np.float64]]:
    """The time of the first sample after each step, and how like the pump's its size is, up to 1."""
    sizes = np.abs(np.diff(near.milliamps))
    if not len(sizes):
        return near.time_ms[:0], np.empty(0)
    pump_ma = pump_milliamps(db)
    least_ma = (
        pump_ma * LEAST_SHARE if pump_ma else max(sizes.max() / 2, NOISE_FACTOR * np.sort(sizes)[(len(sizes) - 1) // 2])
    )
    found = np.flatnonzero(sizes >= max(least_ma, MIN_STEP_MA))
    ratios = sizes[found] / (pump_ma or sizes.max())
    return near.time_ms[found + 1], np.minimum(ratios, 1 / ratios)


def snap(db: Database, time_ms: int, to: State, earlier_ms: int = SNAP_MS, later_ms: int = SNAP_MS) -> int:
    """The likeliest step near a rough time for a switch `to` a state, or that time if there is none."""
    near = samples.read(db, time_ms - earlier_ms - SNAP_MS, time_ms + later_ms + 1)
    times_ms, likeness = among(db, near)
    rows = np.searchsorted(near.time_ms, times_ms)
    usual_way = sum(np.sign(f.current - f.before_a) * (1 if f.state == to else -1) for f in flips.latest(db, RECENT))
    contrary = (near.milliamps[rows] - near.milliamps[rows - 1]) * usual_way < 0
    scores = likeness**2 / (1 + np.abs(times_ms - time_ms) / (SNAP_MS / 2)) * np.where(contrary, 0.1, 1)
    scores[times_ms < time_ms - earlier_ms] = 0
    return int(times_ms[scores.argmax()]) if scores.any() else time_ms
