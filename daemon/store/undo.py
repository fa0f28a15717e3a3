"""Undoing a label and bringing it back, with all that it changed in others."""

from ...drivers.errors import InputError
from . import labels
from .database import Database, transaction
from .labels import BECAUSE_OF, Label
from .units import to_ms

CLASH_S = 60  # two answers that disagree for longer than this contradict each other


def take_back(db: Database, origin: str, label_id: int | None = None) -> Label:
    """Take back a label, by default the last that the owner gave or imported, or bring back one by undoing its undo.

    Whatever else it changed is changed back. Returns the label.
    """
    with transaction(db):
        if label_id is None:
            label_id = db.execute("SELECT max(id) FROM standing WHERE origin != 'truth'").fetchone()[0]
            if label_id is None:
                raise InputError("there is no label to undo")
        named = labels.get(db, label_id)
        label = labels.get(db, named.undoes or named.id)
        if label.standing == bool(named.undoes):
            raise InputError(f"label {label.id} is {'in force' if label.standing else 'undone'} already")
        others = _change_back(db, origin, label)
        if not label.standing:
            others += [labels.toggle(db, origin, other, label.id) for other in _conflicting(db, label)]
        return labels.toggle(db, origin, label)._replace(also_changed=tuple(others))


def bring_back(db: Database, origin: str, label_id: int) -> Label:
    """Undo the undo of a label."""
    label = labels.get(db, label_id)
    undo_id = db.execute("SELECT max(id) FROM labels WHERE undoes = ?", (label.id,)).fetchone()[0]
    if undo_id is None:
        raise InputError(f"label {label.id} was never undone")
    return take_back(db, origin, undo_id)


def _last_toggle(db: Database, label: Label) -> int:
    """The id of the row that last undid it or brought it back, or else its own."""
    return int(db.execute("SELECT max(id) FROM labels WHERE undoes = ?", (label.id,)).fetchone()[0] or label.id)


def _change_back(db: Database, origin: str, label: Label) -> list[Label]:
    """Reverse what this label last did to others, unless their question has been answered since."""
    since_id, changed = _last_toggle(db, label), []
    toggles = labels.select(db, "WHERE undoes IS NOT NULL AND note = ?", BECAUSE_OF.format(label.id))
    others = [(labels.find(db, row.undoes or 0), row.id) for row in toggles]
    waiting = [other for other, toggle_id in others if other and _last_toggle(db, other) == toggle_id]
    for other in waiting:
        if other.standing:
            changed.append(labels.toggle(db, origin, other, label.id))
        else:
            answers = [answer for answer in _same_question(db, other) if answer.id != label.id]
            if all(_last_toggle(db, answer) < since_id for answer in answers):
                changed += [labels.toggle(db, origin, answer, label.id) for answer in answers if answer not in waiting]
                changed.append(labels.toggle(db, origin, other, label.id))
    return changed


def _same_question(db: Database, label: Label) -> list[Label]:
    if label.flip_id:
        return labels.answers_to(db, label.flip_id)
    return labels.answers_about(db, label.at_s) if label.at_s else []


def _conflicting(db: Database, label: Label) -> list[Label]:
    """The standing answers that cannot stand beside one that comes back. Plain stretches just lie over each other."""
    found = _same_question(db, label)
    if label.at_s or label.kind == "now":
        clause = "WHERE (at_ms OR kind = 'now') AND id IN (SELECT label_id FROM stretches "
        clause += "WHERE end_ms > ?1 AND state != ?3 AND min(end_ms, ?2) - max(start_ms, ?1) >= ?4)"
        for start_s, end_s, state in label.stretches:
            clash_ms = to_ms(min(CLASH_S, (end_s - start_s) / 2))
            found += labels.select(db, clause, to_ms(start_s), to_ms(end_s), state, clash_ms)
    return list({answer.id: answer for answer in found if answer.standing}.values())
