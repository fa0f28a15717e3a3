"""The review queue's questions in plain words, and what each reply means."""

from typing import Any

from msgspec import Struct

from ...drivers.errors import InputError
from ...drivers.reading import Measures, State
from ..store import flips, labels, samples
from ..store.database import Database
from ..store.labels import Label
from ..times import at_on, duration, parse_time
from . import answers, steps
from .review import Question
from .verdict import VERDICTS, Verdict

YES = ("right", "moved", "to-battery", "to-grid")  # the choices that say that it switched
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
    when = at_on(question.at_s)
    if question.kind == "label":
        said = labels.get(db, int(question.about)).describe()
        return f"You said: {said}. Is that right?", {"keep": "Yes, keep it", "undo": "No, take it back"}
    if question.kind == "moment":
        return f"Did the pump switch at {when}?", {choice: words for choice, (_, _, words) in _MOMENTS.items()}
    new, old = _ON[question.state], _ON[State(1 - question.state)]
    return f"Did the pump switch to {new} at {when}?", {
        "right": "Yes",
        "wrong": f"No, it stayed on {old}",
        "already": f"No, it was on {new} already",
        "moved": "Yes, but at another time",
        **({"stopped": "No, the pump had stopped"} if question.state == State.GRID else {}),
        "unsure": "Not sure",
    }


def hint(db: Database, question: Question, measures: Measures) -> str:
    """What a real switch looks like at this site, and what the current did at the time in question."""
    pump_a = steps.pump_amps(db)
    size = f"of about {_amps(pump_a)}" if pump_a else "as large as the pump's own current"
    ways = "" if measures == "magnitude" else ": down when the battery takes over, and up when the grid does"
    text = f"A real switch here is one sharp step {size} that lasts{ways}. Clouds make steps that soon go back."
    return text if question.kind == "label" else f"{text} {_step_at(db, question.at_s)}".rstrip()


def answer(
    db: Database, origin: str, kind: str, about: str, choice: Any, now_s: float, when: str | None = None
) -> Label:
    """`kind` and `about` are the question's. With `when`, a yes means that it switched at that time instead."""
    if kind == "moment" and choice in _MOMENTS:
        before, after, _ = _MOMENTS[choice]
        at_s = parse_time(about, now_s)
        moved_s = answers.time_near(when, at_s, now_s) if when and choice in YES else None
        return answers.answer_moment(db, origin, at_s, before, after, moved_s)
    number = int(about[:30]) if about.isdecimal() else 0
    if kind == "label" and choice == "keep":
        return answers.keep_label(db, origin, number)
    if kind == "label" and choice == "undo":
        return answers.withdraw_label(db, origin, number)
    if kind == "flip" and choice in VERDICTS:
        if when and choice in YES:
            moved_s = answers.time_near(when, flips.get(db, number).time_s, now_s)
            return answers.answer_flip(db, origin, number, "moved", moved_s, literal=True)
        return answers.answer_flip(db, origin, number, choice, literal=True)
    raise InputError("that is not an answer to this question")


def _step_at(db: Database, at_s: float) -> str:
    near = samples.read(db, at_s - steps.SNAP_S, at_s + steps.SNAP_S)
    row = int(near.times.searchsorted(at_s))
    if not 0 < row < len(near):
        return ""
    changes_a = near.amps[row:] - near.amps[max(row - flips.LOOK_BACK, 0)]
    if abs(step_a := float(changes_a[0])) < steps.MIN_STEP_A:
        return "At this time the current made no step."
    back_s = near.times[row:][changes_a / step_a < 0.5]  # more than half of the way
    then = f", and back after {duration(back_s[0] - at_s)}" if len(back_s) else ""
    return f"At this time the current went {'up' if step_a > 0 else 'down'} by {_amps(step_a)}{then}."


def _amps(value: float) -> str:
    return f"{abs(value):.1f} A"
