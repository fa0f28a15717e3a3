"""The review queue: what to ask the owner, the most instructive first."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from ...drivers.errors import InputError, ModelError
from ...drivers.reading import State
from ..learning import registry
from ..store import flips, labels, samples, summaries, timeline
from ..store.database import Database
from ..store.flips import Flip
from ..store.units import TICK_S
from ..times import duration
from . import steps

RECENT_S = 14 * 86400  # nobody remembers further back
MAX_FLIPS = 300
MAX_MOMENTS = 20
MIN_DOUBT = 20
ANCHORS = 2  # confirmed switches each way, from which training learns the step and the voltages of the site
ORDINARY = 0.5
BRIEF_S = 30 * 60
FAMILIAR_S = 3 * 3600


class Question(NamedTuple):
    """About a flip; a moment where one may have been missed; or a label that the model disputes."""

    kind: Literal["flip", "moment", "label"]
    about: str  # the flip's or the label's id; for a moment, its time in Unix seconds
    at_s: float
    state: State  # what the model says from then on
    why: str
    worth: float


def queue(db: Database, data_dir: Path, limit: int = 10) -> list[Question]:
    since_s = samples.present_s(db) - RECENT_S
    asked_s = labels.answered_times(db, since_s)
    labelled, recent = timeline.labelled(db, since_s), _recent(db, since_s)
    known_s = asked_s + [flip.time_s for flip in recent]
    found = [*_flips(db, recent, labelled), *_moments(db, since_s, labelled, known_s), *_disputes(db, data_dir)]

    def worth(question: Question) -> float:
        """An answer near an earlier one mostly repeats it."""
        place = bisect_left(asked_s, question.at_s)
        near = any(abs(at_s - question.at_s) < FAMILIAR_S for at_s in asked_s[max(place - 1, 0) : place + 1])
        return question.worth * (0.7 if near else 1)

    ranked = sorted(found, key=lambda question: (worth(question), question.at_s), reverse=True)
    return [_pinpoint(db, question) if question.kind == "moment" else question for question in ranked[:limit]]


def count_waiting(db: Database) -> int:
    """Recent flips with no answer."""
    since_s = samples.present_s(db) - RECENT_S
    return len(_unanswered(db, _recent(db, since_s), timeline.labelled(db, since_s)))


def about_flip(flip: Flip, why: str = "", worth: float = 0) -> Question:
    return Question("flip", str(flip.id), flip.time_s, flip.state, why, worth)


def _recent(db: Database, since_s: float) -> list[Flip]:
    return flips.latest(db, MAX_FLIPS, since_s=since_s)[::-1]


def _unanswered(db: Database, recent: list[Flip], labelled: timeline.Timeline) -> list[int]:
    """Their places in `recent`. A flip with labels on both sides needs no answer."""
    if not recent:
        return []
    answered = labels.answered_flips(db, recent[0].time_s)
    times_s = np.array([flip.time_s for flip in recent])
    bare = ~(labelled.covers(times_s - TICK_S / 2) & labelled.covers(times_s))
    return [place for place in np.flatnonzero(bare).tolist() if recent[place].id not in answered]


def _flips(db: Database, recent: list[Flip], labelled: timeline.Timeline) -> Iterator[Question]:
    usual = {state: _usual(same) for state in State if (same := [flip for flip in recent if flip.state == state])}
    confirmed = labels.count_confirmed(db)
    for place in _unanswered(db, recent, labelled):
        flip = recent[place]
        usual_v, usual_a = usual[flip.state]
        lasted_s = recent[place + 1].time_s - flip.time_s if place + 1 < len(recent) else BRIEF_S
        reasons = {
            "It has not been checked yet": 0.1,
            "The model was not sure": 4 * min(flip.probability, 1 - flip.probability),
            "The current did not step as it usually does": abs(flip.current - flip.before_a - usual_a)
            / max(abs(usual_a), 0.1),
            "It came at an unusual voltage": 20 * abs(flip.before_v - usual_v) / max(usual_v, 1),
            f"It was over in {duration(lasted_s)}": 0.7 * (lasted_s < BRIEF_S),
        }
        worth = sum(min(weight, 1) for weight in reasons.values())
        if worth < ORDINARY and confirmed.get(flip.state, 0) < ANCHORS:
            yield about_flip(flip, "A few ordinary switches show the model what yours look like", 4 - worth)
            continue
        yield about_flip(flip, max(reasons, key=reasons.__getitem__), worth)


def _usual(alike: list[Flip]) -> tuple[float, float]:
    """The voltage before such flips, and their step in the current."""
    middle = len(alike) // 2
    return sorted(flip.before_v for flip in alike)[middle], sorted(flip.current - flip.before_a for flip in alike)[
        middle
    ]


def _moments(db: Database, since_s: float, labelled: timeline.Timeline, known_s: list[float]) -> Iterator[Question]:
    """Ten-minute periods with a pump-sized step but no flip, or in which the model wavered, away from `known_s`."""
    width_s, pump_a = summaries.WIDTHS_S[0], steps.pump_amps(db)
    periods = summaries.periods_with_signs(db, since_s, pump_a * 0.6 if pump_a else 5 * steps.MIN_STEP_A, MIN_DOUBT)
    sizes_a = np.maximum(periods.steps_a, 0.001)
    ratios = sizes_a / (pump_a or sizes_a.max(initial=0.001))
    likeness = np.minimum(ratios, 1 / ratios) ** 3
    worths, starts_s = 0.8 * likeness + periods.doubts / 50, periods.times_s
    settled = {(at_s + off_s) // width_s * width_s for at_s in known_s for off_s in (-60, 60)}
    bare = ~(labelled.covers(starts_s) & labelled.covers(starts_s + width_s - TICK_S))
    open_ones = [k for k in np.argsort(-worths).tolist() if bare[k] and starts_s[k] not in settled]
    for k in open_ones[:MAX_MOMENTS]:
        why = "The current stepped as it does at a switch" if likeness[k] > 0.3 else "The model was not sure"
        yield _about_moment(float(starts_s[k]), State.UNKNOWN, why, float(worths[k]))


def _about_moment(at_s: float, state: State, why: str, worth: float) -> Question:
    return Question("moment", f"{at_s:.3f}", at_s, state, why, worth)


def _pinpoint(db: Database, question: Question) -> Question:
    """From the period to the sample in it."""
    near = samples.read(db, question.at_s - steps.SNAP_S, question.at_s + summaries.WIDTHS_S[0])
    if not len(near):
        return question
    signs = summaries.signs_in(near)
    best = int(((1 + signs.steps_a * (50 + signs.doubts)) * (signs.times_s >= question.at_s)).argmax())
    return _about_moment(float(signs.times_s[best]), State(near.detected[best]), question.why, question.worth)


def _disputes(db: Database, data_dir: Path) -> Iterator[Question]:
    """Keeping such a label repeats it, which settles the question."""
    with suppress(ModelError, InputError):
        outcome = registry.history(data_dir).outcome
        for label in (labels.get(db, label_id) for label_id in (outcome.disputed if outcome else [])):
            if label.standing and label.stretches:
                start_s, _, state = label.stretches[-1]
                why = "Even after training on this label, the model is sure of the opposite"
                yield Question("label", str(label.id), start_s, State(1 - state), why, 5.0)
