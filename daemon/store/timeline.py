"""A state for every moment, made by laying stretches over one another."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...drivers.reading import MILLI, State
from ...drivers.recording import STOPPED as STOPPED
from ...drivers.recording import Floats, States
from .database import Database, has_hindsight
from .hindsight import PROBABLE
from .units import to_ms

STATES: dict[str, int] = {"battery": State.BATTERY, "grid": State.GRID, "stopped": STOPPED}  # that a stretch can have
STRETCH = "start_ms / 1000.0, end_ms / 1000.0, state"  # the columns that make one
_DETECTED = f"SELECT {STRETCH} FROM spans WHERE end_ms > ? AND start_ms < ?"
_LABELLED = (
    "SELECT start_ms / 1000.0, end_ms / 1000.0, iif(id IN (SELECT value FROM json_each(?4)), -1, state) "
    "FROM stretches CROSS JOIN standing ON id = label_id "
    "WHERE end_ms > ?1 AND start_ms < ?2 AND (by_owner OR NOT ?3) ORDER BY by_owner, id"
)
# The daemon follows a `now` label from its next reading. Until then the old live answer would show again.
_UNTIL_FOLLOWED = (
    "SELECT said.end_ms / 1000.0, spans.end_ms / 1000.0, said.state "
    "FROM stretches AS said CROSS JOIN standing ON standing.id = label_id "
    "CROSS JOIN spans ON spans.end_ms BETWEEN said.end_ms AND said.end_ms + ?3 AND spans.start_ms <= said.end_ms "
    "WHERE kind = 'now' AND said.end_ms BETWEEN ?1 - ?3 AND ?2 ORDER BY standing.id"
)
FOLLOWED_WITHIN_S = 300
_SETTLED = f"SELECT {STRETCH} FROM hindsight WHERE end_ms > ? AND start_ms < ? AND certainty >= ?"
_GRADED = f"SELECT {STRETCH}, certainty >= ?3 FROM hindsight WHERE end_ms > ?1 AND start_ms < ?2"


def word(state: int) -> str:
    return "stopped" if state == STOPPED else State(state).word


class Stretch(NamedTuple):
    start_s: float
    end_s: float  # not included
    state: int


class Said(NamedTuple):
    """One stretch of a label of the owner's."""

    id: int
    kind: str
    whole_s: float  # the length of all the label's stretches
    start_s: float
    end_s: float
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
        distinct = np.append(True, bounds[1:] > bounds[:-1])
        bounds = bounds[distinct]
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

    def where_unlike(self, other: "Timeline") -> "Timeline":
        """The parts to which `other` gives the opposite state."""
        return self._where(other, lambda own, others: (others == 1 - own) & (others != State.UNKNOWN))

    def outside(self, other: "Timeline") -> "Timeline":
        """The parts of which `other` says nothing."""
        return self._where(other, lambda _, others: others == State.UNKNOWN)

    def known_s(self, since_s: float, until_s: float) -> float:
        return float(sum(self.seconds(state, [since_s, until_s])[0] for state in (State.BATTERY, State.GRID, STOPPED)))

    def seconds(self, state: int, bounds_s: ArrayLike) -> Floats:
        """The time spent in a known state between each bound and the next."""
        if len(self.edges_s) < 2:
            return np.zeros(np.size(bounds_s) - 1)
        spent_s = np.append(0, np.cumsum(np.diff(self.edges_s[1:]) * (self.states[1:-1] == state)))
        until_each_s: Floats = np.interp(np.asarray(bounds_s, np.float64), self.edges_s[1:], spent_s)
        return np.diff(until_each_s)

    def _where(self, other: "Timeline", keep: Callable[[States, States], NDArray[np.bool_]]) -> "Timeline":
        edges_s = np.sort(np.concatenate([self.edges_s, other.edges_s]))
        own = self.at(edges_s)
        states = np.where(keep(own, other.at(edges_s)), own, np.int8(State.UNKNOWN))
        changes = np.append(True, np.diff(states) != 0)
        return Timeline(edges_s[changes], states[changes])


def labelled(
    db: Database, since_s: float = 0, until_s: float = math.inf, owner_only: bool = False, blank: Sequence[int] = ()
) -> Timeline:
    """What the labels say. The owner's outrank automatic ones, and newer outrank older.

    Those with an id in `blank` say nothing, and still hide what they outrank.
    """
    values = to_ms(since_s), to_ms(until_s), owner_only, json.dumps(blank)
    return Timeline.of(db.execute(_LABELLED, values).fetchall())


def owners_labels(db: Database, since_s: float, until_s: float) -> list[Said]:
    """The stretches in a range, of those that stand."""
    whole = "SELECT total(end_ms - start_ms) / 1000 FROM stretches AS part WHERE part.label_id = id"
    query = f"SELECT id, kind, ({whole}), {STRETCH} FROM stretches CROSS JOIN standing ON id = label_id "
    query += "WHERE end_ms > ? AND start_ms < ? AND by_owner"
    return list(map(Said._make, db.execute(query, (to_ms(since_s), to_ms(until_s)))))


def relabelled(db: Database, after_label_id: int) -> Timeline:
    """The times of which the owner or a file has said or unsaid something since."""
    since = "SELECT coalesce(undoes, id) FROM labels WHERE id > ? AND origin != 'truth'"
    query = f"SELECT start_ms / 1000.0, end_ms / 1000.0 FROM stretches WHERE label_id IN ({since})"
    return Timeline.covering(db.execute(query, (after_label_id,)).fetchall())


def from_truth_topic(db: Database, since_s: float) -> Timeline:
    query = f"SELECT {STRETCH} FROM stretches CROSS JOIN standing ON id = label_id "
    return Timeline.of(
        db.execute(query + "WHERE end_ms > ? AND origin = 'truth' ORDER BY id", (to_ms(since_s),)).fetchall()
    )


def detected(db: Database, since_s: float = -math.inf, until_s: float = math.inf) -> Timeline:
    """The live answer."""
    return Timeline.of(db.execute(_DETECTED, (to_ms(since_s), to_ms(until_s))).fetchall())


def settled(db: Database, since_s: float = 0, until_s: float = math.inf, certainty: int = 0) -> Timeline:
    """What hindsight says, where it is at least that certain."""
    values = to_ms(since_s), to_ms(until_s), certainty
    return Timeline.of(db.execute(_SETTLED, values).fetchall() if has_hindsight(db) else [])


def corrected(db: Database, since_s: float = 0, until_s: float = math.inf) -> Timeline:
    """The best that is known. Labels outrank hindsight, which outranks the live answer unless it is unsure."""
    range_ms = to_ms(since_s), to_ms(until_s)
    live, said = db.execute(_DETECTED, range_ms), db.execute(_LABELLED, (*range_ms, False, "[]"))
    meanwhile = db.execute(_UNTIL_FOLLOWED, (*range_ms, to_ms(FOLLOWED_WITHIN_S)))
    graded = db.execute(_GRADED, (*range_ms, PROBABLE)).fetchall() if has_hindsight(db) else []
    unsure = [row[:3] for row in graded if not row[3]]
    probable = [row[:3] for row in graded if row[3]]
    return Timeline.of([*unsure, *live, *meanwhile, *probable, *said])
