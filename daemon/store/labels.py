"""The append-only record of what the owner, a truth topic or an imported file says the state was."""

import math
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...drivers.errors import InputError
from ..times import at_on, duration, spoken
from .database import Database, transaction, upgrade
from .timeline import STOPPED, STRETCH, Stretch, Timeline, word
from .units import MAX_INTEGER, to_ms

MAX_NOTE = 500
MAX_SPELLED_OUT = 4  # stretches; a label with more is summed up
# The note on an undo that was made for the sake of another label. Stores hold it, so it must not change.
BECAUSE_OF = "because of label {}"


class Move(NamedTuple):
    """A time that the owner gave, and the step that was taken for it."""

    given_s: float
    taken_s: float

    def describe(self) -> str:
        by_s = self.taken_s - self.given_s
        return (
            f"Moved your time {duration(abs(by_s))} {'later' if by_s > 0 else 'earlier'}, "
            f"to the step in the current at {at_on(self.taken_s)}"
        )


class Label(NamedTuple):
    id: int
    made_s: float
    origin: str
    kind: str
    flip_id: int | None
    at_s: float | None
    undoes: int | None
    note: str
    standing: bool
    stretches: list[Stretch]
    # These two are for the receipt, and are not stored.
    moves: tuple[Move, ...] = ()
    also_changed: tuple["Label", ...] = ()

    @property
    def is_long(self) -> bool:
        return len(self.stretches) > MAX_SPELLED_OUT

    def summary(self) -> str:
        spent_s = dict.fromkeys(("on battery", "on grid", "stopped"), 0.0)
        for start_s, end_s, state in self.stretches:
            spent_s["stopped" if state == STOPPED else f"on {word(state)}"] += end_s - start_s
        sums = " and ".join(f"{duration(seconds)} {how}" for how, seconds in spent_s.items() if seconds)
        count = len(Timeline.of(self.stretches).stretches())
        return f"{count:,} stretches, {sums}" if count > 1 else sums

    def describe(self) -> str:
        if self.undoes:
            return f"undo of label {self.undoes}"
        if self.is_long:
            return f"{self.summary()}, from {spoken(self.stretches[0].start_s)} to {spoken(self.stretches[-1].end_s)}"
        joined = Timeline.of(self.stretches).stretches()
        parts = [f"{word(part.state)} from {spoken(part.start_s)} to {spoken(part.end_s)}" for part in joined]
        return ", then ".join(parts) or "not sure"

    def receipt(self) -> str:
        own = f"Label {self.id}{'' if self.standing else ' is undone'}: {self.describe()}"
        others = [
            f"Label {other.id} stands again: {other.describe()}" if other.standing else f"Label {other.id} is undone"
            for other in self.also_changed
        ]
        return ". ".join([own, *(move.describe() for move in self.moves), *others])


def append(
    db: Database,
    origin: str,
    kind: str,
    stretches: Iterable[tuple[float, float, int]],
    *,
    note: str = "",
    flip_id: int | None = None,
    at_s: float | None = None,
    undoes: int | None = None,
    replaces: Sequence[Label] = (),
) -> Label:
    """The labels that it `replaces` are undone, and come back if it is undone itself."""
    if len(note) > MAX_NOTE or not all(letter.isprintable() or letter.isspace() for letter in note):
        raise InputError(f"a note is plain text of {MAX_NOTE} characters at most")
    with transaction(db):
        label_id = _next_id(db) + len(replaces)
        for earlier in replaces:
            toggle(db, origin, earlier, label_id)
        db.execute(
            "INSERT INTO labels VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (label_id, to_ms(time.time()), origin, kind, flip_id, at_s and to_ms(at_s), undoes, note),
        )
        rows = [(label_id, to_ms(start_s), to_ms(end_s), int(state)) for start_s, end_s, state in stretches]
        if any(state == STOPPED for *_, state in rows):  # which format 1 cannot hold
            upgrade(db)
        db.executemany("INSERT INTO stretches SELECT ?1, ?2, ?3, ?4 WHERE ?3 > ?2", rows)
    return get(db, label_id)


def get(db: Database, label_id: int) -> Label:
    if not (found := find(db, label_id)):
        raise InputError(f"there is no label {label_id}")
    return found


def find(db: Database, label_id: int) -> Label | None:
    return next(iter(select(db, "WHERE id = ?", label_id)), None) if 0 < label_id < MAX_INTEGER else None


def after(db: Database, label_id: int, limit: int, since_s: float = 0, until_s: float = math.inf) -> list[Label]:
    """A page of the labels about a range, oldest first. One with no stretch counts by when it was made."""
    speaks = "SELECT max(end_ms > ?3 AND start_ms < ?4) FROM stretches WHERE label_id = said.id"
    clause = f"WHERE id > ?1 AND coalesce(({speaks}), made_ms >= ?3 AND made_ms < ?4) ORDER BY id LIMIT ?2"
    return select(db, clause, label_id, limit, to_ms(since_s), to_ms(until_s))


def latest(db: Database, limit: int) -> list[Label]:
    """The owner's own, newest first."""
    return select(db, "WHERE origin NOT IN ('truth', 'import') ORDER BY id DESC LIMIT ?", limit)


def listed(db: Database, limit: int, below_id: int = MAX_INTEGER, with_undos: bool = True) -> list[Label]:
    """The owner's own and those of imports, newest first."""
    clause = "WHERE origin != 'truth' AND (? OR undoes IS NULL) AND id < ? ORDER BY id DESC LIMIT ?"
    return select(db, clause, with_undos, below_id, limit)


def said_now(db: Database, since_s: float, until_s: float) -> list[Stretch]:
    """What the standing `now` labels say about a range."""
    query = f"SELECT {STRETCH} FROM stretches CROSS JOIN standing ON id = label_id "
    query += "WHERE end_ms > ? AND start_ms < ? AND kind = 'now'"
    return list(map(Stretch._make, db.execute(query, (to_ms(since_s), to_ms(until_s)))))


def answers_about(db: Database, at_s: float) -> list[Label]:
    """The standing answers about a moment with no flip."""
    found = select(db, "WHERE at_ms = ? AND flip_id IS NULL ORDER BY id", to_ms(at_s))
    return [label for label in found if label.standing]


def verdicts_on(db: Database, flip_id: int) -> set[str]:
    """An answer that was kept has the verdict of the one that it repeats."""
    query = "SELECT kind FROM labels WHERE flip_id = ? AND id <= ? AND kind != 'kept' ORDER BY id DESC LIMIT 1"
    return {kind for label in answers_to(db, flip_id) for (kind,) in db.execute(query, (flip_id, label.id))}


def answers_to(db: Database, flip_id: int) -> list[Label]:
    return [label for label in select(db, "WHERE flip_id = ? ORDER BY id", flip_id) if label.standing]


def answered_times(db: Database, since_s: float) -> list[float]:
    """The flips' and moments' times, in order."""
    query = "SELECT at_ms / 1000.0 FROM standing WHERE at_ms >= ? ORDER BY at_ms"
    return [at_s for (at_s,) in db.execute(query, (to_ms(since_s),))]


def highest_id(db: Database) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM labels").fetchone()[0])


def _next_id(db: Database) -> int:
    """A rescue can keep the stretches of a label that was lost, and no new label may take them over."""
    return max(highest_id(db), int(db.execute("SELECT max(label_id) FROM stretches").fetchone()[0] or 0)) + 1


def toggle(db: Database, origin: str, label: Label, because_of: int = 0) -> Label:
    """Undo a label that stands, or bring back one that does not."""
    append(db, origin, "undo", [], undoes=label.id, note=BECAUSE_OF.format(because_of) if because_of else "")
    return label._replace(standing=not label.standing)


def select(db: Database, clause: str, *values: int | str) -> list[Label]:
    columns = "id, made_ms / 1000.0, origin, kind, flip_id, at_ms / 1000.0, undoes, note"
    stands = "EXISTS (SELECT 1 FROM standing WHERE standing.id = said.id)"
    rows = db.execute(f"SELECT {columns}, {stands} FROM labels AS said {clause}", values).fetchall()
    return [Label._make((*fields, bool(standing), _stretches(db, fields[0]), (), ())) for *fields, standing in rows]


def _stretches(db: Database, label_id: int) -> list[Stretch]:
    query = f"SELECT {STRETCH} FROM stretches WHERE label_id = ? ORDER BY start_ms"
    return list(map(Stretch._make, db.execute(query, (label_id,))))
