"""A state for every moment, made by laying stretches over one another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...drivers.reading import State
from .blocks import Ints
from .database import ALWAYS_MS, Database

Stretch = tuple[int, int, int]  # start_ms, end_ms (not included), state

_LABELLED = (
    "SELECT start_ms, end_ms, state FROM stretches CROSS JOIN standing ON id = label_id "
    "WHERE end_ms > ? AND start_ms < ? AND (by_owner OR NOT ?) ORDER BY by_owner, id"
)


@dataclass(frozen=True)
class Timeline:
    """`states[k]` holds from `edges_ms[k]` to the next edge. The first edge is before any time."""

    edges_ms: Ints
    states: NDArray[np.int8]

    @staticmethod
    def of(stretches: Sequence[Stretch]) -> "Timeline":
        """Where stretches overlap, the later one in the list wins."""
        table = np.array(stretches, np.int64).reshape(-1, 3)
        bounds = np.sort(np.append(table[:, :2], -ALWAYS_MS))
        bounds = bounds[np.append(True, np.diff(bounds) > 0)]
        starts, ends = np.searchsorted(bounds, table[:, :2].T)
        pieces = ends - starts
        covered = np.repeat(starts - np.cumsum(pieces) + pieces, pieces) + np.arange(pieces.sum())
        winners = np.full(len(bounds), -1)
        np.maximum.at(winners, covered, np.repeat(np.arange(len(table)), pieces))
        states = np.append(table[:, 2], State.UNKNOWN).astype(np.int8)[winners]
        changes = np.append(True, np.diff(states) != 0)
        return Timeline(bounds[changes], states[changes])

    def at(self, times_ms: ArrayLike) -> NDArray[np.int8]:
        return self.states[np.searchsorted(self.edges_ms, np.atleast_1d(times_ms), "right") - 1]

    def stretches(self) -> list[Stretch]:
        """The known parts, in order."""
        parts = zip(self.edges_ms.tolist(), self.edges_ms[1:].tolist(), self.states.tolist(), strict=False)
        return [part for part in parts if part[2] != State.UNKNOWN]

    def seconds(self, state: State, bounds_ms: ArrayLike) -> NDArray[np.float64]:
        """The time spent in a known state between each bound and the next."""
        if len(self.edges_ms) < 2:
            return np.zeros(np.size(bounds_ms) - 1)
        spent_ms = np.append(0, np.cumsum(np.diff(self.edges_ms[1:]) * (self.states[1:-1] == state)))
        so_far_ms: NDArray[np.float64] = np.interp(np.asarray(bounds_ms, np.float64), self.edges_ms[1:], spent_ms)
        return (so_far_ms[1:] - so_far_ms[:-1]) / 1000


def labelled(db: Database, since_ms: int = 0, until_ms: int = ALWAYS_MS, owner_only: bool = False) -> Timeline:
    """What the labels say. The owner's outrank automatic ones, and newer ones outrank older."""
    return Timeline.of(db.execute(_LABELLED, (since_ms, until_ms, owner_only)).fetchall())


def corrected(db: Database, since_ms: int = 0, until_ms: int = ALWAYS_MS) -> Timeline:
    """What the model detected, with the labels laid over it."""
    detected = "SELECT start_ms, end_ms, state FROM spans WHERE end_ms > ? AND start_ms < ?"
    return Timeline.of([*db.execute(detected, (since_ms, until_ms)), *db.execute(_LABELLED, (since_ms, until_ms, 0))])
