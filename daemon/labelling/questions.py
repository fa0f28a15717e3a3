"""The review queue's questions in plain words, and what each reply means."""

from typing import Any

from msgspec import Struct

from ...drivers.errors import InputError
from ...drivers.reading import State
from ..store import flips, labels
from ..store.database import Database
from ..store.labels import Label
from ..times import parse_time, spoken
from . import answers
from .review import Question
from .verdict import VERDICTS, Verdict

_ON = {State.BATTERY: "the battery", State.GRID: "the grid"}
_MOMENTS = {
    "to-battery": (State.GRID, State.BATTERY, "Yes, to the battery"),
    "to-grid": (State.BATTERY, State.GRID, "Yes, to the grid"),
    "battery": (State.BATTERY, State.BATTERY, "No, it stayed on the battery"),
    "grid": (State.GRID, State.GRID, "No, it stayed on the grid"),
    "unsure": (State.UNKNOWN, State.UNKNOWN, "Not sure"),
}


class FlipQuestion(Struct):
    """The `question` topic. `no` is the verdict that the answer "no" stands for."""

    id: int
    unix_time: float
    state: str
    text: str
    why: str
    no: Verdict


def for_a_phone(db: Database, question: Question) -> FlipQuestion:
    no: Verdict = "already" if question.late else "wrong"
    text, _ = wording(db, question)
    return FlipQuestion(int(question.about), question.at_s, question.state.word, text, question.why, no)


def wording(db: Database, question: Question) -> tuple[str, dict[str, str]]:
    """The question, and the words for each choice."""
    when = spoken(question.at_s)
    if question.kind == "label":
        said = labels.get(db, int(question.about)).describe()
        return f"You said: {said}. Is that right?", {"keep": "Yes, keep it", "undo": "No, take it back"}
    if question.kind == "moment":
        return f"Did the pump switch on {when}?", {choice: words for choice, (_, _, words) in _MOMENTS.items()}
    new, old = _ON[question.state], _ON[State(1 - question.state)]
    return f"Did the pump switch to {new} on {when}?", {
        "right": "Yes",
        "wrong": f"No, it stayed on {old}",
        "already": f"No, it was on {new} already",
        "moved": "Yes, but at another time",
        **({"stopped": "No, the pump had stopped"} if question.state == State.GRID else {}),
        "unsure": "Not sure",
    }


def answer(
    db: Database, origin: str, kind: str, about: str, choice: Any, now_s: float, when: str | None = None, note: str = ""
) -> Label:
    """`kind` and `about` are the question's. `when` goes with the choice `moved`."""
    if kind == "moment" and choice in _MOMENTS:
        before, after, _ = _MOMENTS[choice]
        return answers.answer_moment(db, origin, parse_time(about, now_s), before, after, note)
    number = int(about[:30]) if about.isdecimal() else 0
    if kind == "label" and choice in ("keep", "undo"):
        return answers.keep_label(db, origin, number) if choice == "keep" else labels.undo(db, origin, number)
    if kind == "flip" and choice in VERDICTS:
        at_s = answers.time_near(when, flips.get(db, number).time_s, now_s) if when and choice == "moved" else None
        return answers.answer_flip(db, origin, number, choice, at_s, note, literal=True)
    raise InputError("that is not an answer to this question")
