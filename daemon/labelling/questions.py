"""The review queue's questions in plain words, and what each reply means."""

from typing import Any

from ...drivers.errors import InputError
from ...drivers.reading import MILLI, State
from ..store import flips, labels
from ..store.database import Database
from ..store.labels import Label
from ..times import LAST_S, spoken
from . import answers
from .review import Question
from .verdict import VERDICTS

_ON = {State.BATTERY: "the battery", State.GRID: "the grid"}
_MOMENTS = {
    "to-battery": (State.GRID, State.BATTERY, "Yes, to the battery"),
    "to-grid": (State.BATTERY, State.GRID, "Yes, to the grid"),
    "battery": (State.BATTERY, State.BATTERY, "No, it stayed on the battery"),
    "grid": (State.GRID, State.GRID, "No, it stayed on the grid"),
    "unsure": (State.UNKNOWN, State.UNKNOWN, "Not sure"),
}


def wording(db: Database, question: Question) -> tuple[str, dict[str, str]]:
    """The question, and the words for each choice."""
    when = spoken(question.at_ms / MILLI)
    if question.kind == "label":
        said = labels.get(db, question.id).describe()
        return f"You said: {said}. Is that right?", {"keep": "Yes, keep it", "undo": "No, take it back"}
    if question.kind == "moment":
        return f"Did the pump switch on {when}?", {choice: words for choice, (_, _, words) in _MOMENTS.items()}
    new, old = _ON[question.state], _ON[State(1 - question.state)]
    return f"Did the pump switch to {new} on {when}?", {
        "right": "Yes",
        "wrong": f"No, it stayed on {old}",
        "already": f"No, it was on {new} already",
        "moved": "Yes, but at another time",
        "unsure": "Not sure",
    }


def answer(
    db: Database, origin: str, kind: str, about: int, choice: Any, now_ms: int, when: str | None = None, note: str = ""
) -> Label:
    """`about` is the question's id. `when` goes with the choice `moved`."""
    if kind == "label" and choice in ("keep", "undo"):
        return answers.keep_label(db, origin, about) if choice == "keep" else labels.undo(db, origin, about)
    if kind == "moment" and choice in _MOMENTS and 0 <= about < LAST_S * MILLI:
        return answers.answer_moment(db, origin, about, *_MOMENTS[choice][:2], note)
    if kind == "flip" and choice in VERDICTS:
        at_ms = answers.time_near(when, flips.get(db, about).time_ms, now_ms) if when and choice == "moved" else None
        return answers.answer_flip(db, origin, about, choice, at_ms, note, literal=True)
    raise InputError("that is not an answer to this question")
