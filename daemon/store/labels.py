"""The append-only record of what the owner, a truth topic or an imported file says the state was."""

import math
import time
from collections.abc import Iterable
from typing import NamedTuple

from ...drivers.errors import InputError
from ...drivers.reading import State
from ..times import spoken
from .database import Database, transaction
from .timeline import STRETCH, Stretch, Timeline
from .units import MAX_INTEGER, to_ms

MAX_NOTE = 500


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

    def describe(self) -> str:
        if self.undoes:
            return f"undo of label {self.undoes}"
        joined = Timeline.of(self.stretches).stretches()
        parts = [f"{State(part.state).word} from {spoken(part.start_s)} to {spoken(part.end_s)}" for part in joined]
        return ", then ".join(parts) or "not sure"

    def receipt(self) -> str:
        return f"Label {self.id}{'' if self.standing else ' is undone'}: {self.describe()}"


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
) -> Label:
    if len(note) > MAX_NOTE or not all(letter.isprintable() or letter.isspace() for letter in note):
        raise InputError(f"a note is plain text of {MAX_NOTE} characters at most")
    with transaction(db):
        # A rescue can keep the stretches of a label that was lost, and no new label may take them over.
        label_id = max(highest_id(db), db.execute("SELECT max(label_id) FROM stretches").fetchone()[0] or 0) + 1
        db.execute(
            "INSERT INTO labels VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (label_id, to_ms(time.time()), origin, kind, flip_id, at_s and to_ms(at_s), undoes, note),
        )
        rows = [(label_id, to_ms(start_s), to_ms(end_s), int(state)) for start_s, end_s, state in stretches]
        db.executemany("INSERT INTO stretches SELECT ?1, ?2, ?3, ?4 WHERE ?3 > ?2", rows)
    return get(db, label_id)


def undo(db: Database, origin: str, label_id: int | None = None) -> Label:
    """Take back a label, by default the owner's last, or bring back one by undoing its undo. Returns the label."""
    with transaction(db):
        if label_id is None:
            label_id = db.execute("SELECT max(id) FROM standing WHERE by_owner").fetchone()[0]
            if label_id is None:
                raise InputError("there is no label to undo")
        named = get(db, label_id)
        label = get(db, named.undoes or named.id)
        if label.standing == bool(named.undoes):
            raise InputError(f"label {label.id} is {'in force' if label.standing else 'undone'} already")
        append(db, origin, "undo", [], undoes=label.id)
    return label._replace(standing=not label.standing)


def bring_back(db: Database, origin: str, label_id: int) -> Label:
    """Undo the undo of a label."""
    label = get(db, label_id)
    undo_id = db.execute("SELECT max(id) FROM labels WHERE undoes = ?", (label.id,)).fetchone()[0]
    if undo_id is None:
        raise InputError(f"label {label.id} was never undone")
    return undo(db, origin, undo_id)


def get(db: Database, label_id: int) -> Label:
    found = _select(db, "WHERE id = ?", label_id) if 0 < label_id < MAX_INTEGER else []
    if not found:
        raise InputError(f"there is no label {label_id}")
    return found[0]


def after(db: Database, label_id: int, limit: int, since_s: float = 0, until_s: float = math.inf) -> list[Label]:
    """A page of the labels about a range, oldest first. One with no stretch counts by when it was made."""
    speaks = "SELECT max(end_ms > ?3 AND start_ms < ?4) FROM stretches WHERE label_id = said.id"
    clause = f"WHERE id > ?1 AND coalesce(({speaks}), made_ms >= ?3 AND made_ms < ?4) ORDER BY id LIMIT ?2"
    return _select(db, clause, label_id, limit, to_ms(since_s), to_ms(until_s))


def latest(db: Database, limit: int, below_id: int = MAX_INTEGER) -> list[Label]:
    """The owner's own, newest first."""
    return _select(db, "WHERE origin NOT IN ('truth', 'import') AND id < ? ORDER BY id DESC LIMIT ?", below_id, limit)


def answers_to(db: Database, flip_id: int) -> list[Label]:
    return [label for label in _select(db, "WHERE flip_id = ? ORDER BY id", flip_id) if label.standing]


def answered_flips(db: Database, since_s: float) -> set[int]:
    return {flip_id for (flip_id,) in db.execute("SELECT flip_id FROM standing WHERE at_ms >= ?", (to_ms(since_s),))}


def answered_times(db: Database, since_s: float) -> list[float]:
    """The flips' and moments' times, in order."""
    query = "SELECT at_ms / 1000.0 FROM standing WHERE at_ms >= ? ORDER BY at_ms"
    return [at_s for (at_s,) in db.execute(query, (to_ms(since_s),))]


def count_confirmed(db: Database) -> dict[int, int]:
    """How many flips to each state the owner has called right."""
    query = "SELECT state, count(*) FROM standing JOIN flips ON flips.id = flip_id WHERE kind = 'right' GROUP BY state"
    return dict(db.execute(query))


def highest_id(db: Database) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM labels").fetchone()[0])


def _select(db: Database, clause: str, *values: int) -> list[Label]:
    columns = "id, made_ms / 1000.0, origin, kind, flip_id, at_ms / 1000.0, undoes, note"
    stands = "EXISTS (SELECT 1 FROM standing WHERE standing.id = said.id)"
    rows = db.execute(f"SELECT {columns}, {stands} FROM labels AS said {clause}", values).fetchall()
    return [Label._make((*fields, bool(standing), _stretches(db, fields[0]))) for *fields, standing in rows]


def _stretches(db: Database, label_id: int) -> list[Stretch]:
    query = f"SELECT {STRETCH} FROM stretches WHERE label_id = ? ORDER BY start_ms"
    return list(map(Stretch._make, db.execute(query, (label_id,))))
