"""A state for every moment, made by laying stretches over one another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...drivers.reading import MILLI, State
from ...drivers.recording import Floats, States
from .database import Database
from .units import MAX_INTEGER, to_ms

STRETCH = "start_ms / 1000.0, end_ms / 1000.0, state"  # the columns that make one
_DETECTED = f"SELECT {STRETCH} FROM spans WHERE end_ms > ? AND start_ms < ?"
_LABELLED = (
    f"SELECT {STRETCH} FROM stretches CROSS JOIN standing ON id = label_id "
    "WHERE end_ms > ? AND start_ms < ? AND (by_owner OR NOT ?) ORDER BY by_owner, id"
)


class Stretch(NamedTuple):
    start_s: float
    end_s: float  # not included
    state: int


@dataclass(frozen=True)
class Timeline:
    """`states[k]` holds from `edges_s[k]` to the next edge. The first edge is before any time."""

    edges_s: Floats
    states: States

    @staticmethod
    def of(stretches: Sequence[tuple[float, float, int]]) -> "Timeline":
        """Where stretches overlap, the later one in the list wins."""
        table = np.rint(np.array(stretches, np.float64).reshape(-1, 3) * MILLI) / MILLI
        bounds = np.sort(np.append(table[:, :2], -math.inf))
        bounds = bounds[np.append(True, bounds[1:] > bounds[:-1])]
        starts, ends = np.searchsorted(bounds, table[:, :2].T)
        pieces = ends - starts
        covered = np.repeat(starts - np.cumsum(pieces) + pieces, pieces) + np.arange(pieces.sum())
        winners = np.full(len(bounds), -1)
        np.maximum.at(winners, covered, np.repeat(np.arange(len(table)), pieces))
        states = np.append(table[:, 2], State.UNKNOWN).astype(np.int8)[winners]
        changes = np.append(True, np.diff(states) != 0)
        return Timeline(bounds[changes], states[changes])

    @staticmethod
    def covering(ranges: Sequence[tuple[float, float]]) -> "Timeline":
        """For ranges that have no state, but are only to be joined or looked up with `covers`."""
        return Timeline.of([(start_s, end_s, State.BATTERY) for start_s, end_s in ranges])

    def at(self, times_s: ArrayLike) -> States:
        return self.states[np.searchsorted(self.edges_s, np.atleast_1d(times_s), "right") - 1]

    def covers(self, times_s: ArrayLike) -> NDArray[np.bool_]:
        known: NDArray[np.bool_] = self.at(times_s) != State.UNKNOWN
        return known

    def stretches(self) -> list[Stretch]:
        """The known parts, in order."""
        parts = map(Stretch, self.edges_s.tolist(), self.edges_s[1:].tolist(), self.states.tolist())
        return [part for part in parts if part.state != State.UNKNOWN]

    def seconds(self, state: State, bounds_s: ArrayLike) -> Floats:
        """The time spent in a known state between each bound and the next."""
        if len(self.edges_s) < 2:
            return np.zeros(np.size(bounds_s) - 1)
        spent_s = np.append(0, np.cumsum(np.diff(self.edges_s[1:]) * (self.states[1:-1] == state)))
        until_each_s: Floats = np.interp(np.asarray(bounds_s, np.float64), self.edges_s[1:], spent_s)
        return np.diff(until_each_s)


def labelled(db: Database, since_s: float = 0, until_s: float = math.inf, owner_only: bool = False) -> Timeline:
    """What the labels say. The owner's outrank automatic ones, and newer ones outrank older."""
    return Timeline.of(db.execute(_LABELLED, (to_ms(since_s), to_ms(until_s), owner_only)).fetchall())


def detected(db: Database) -> Timeline:
    return Timeline.of(db.execute(_DETECTED, (-MAX_INTEGER, MAX_INTEGER)).fetchall())


def corrected(db: Database, since_s: float = 0, until_s: float = math.inf) -> Timeline:
    """What the model detected, with the labels laid over it."""
    range_ms = to_ms(since_s), to_ms(until_s)
    return Timeline.of([*db.execute(_DETECTED, range_ms), *db.execute(_LABELLED, (*range_ms, False))])
