"""The review queue: what to ask the owner, the most instructive first."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from ...drivers.errors import InputError, ModelError
from ...drivers.reading import MILLI, State
from ..learning import registry
from ..store import flips, labels, samples, summaries, timeline
from ..store.database import Database
from ..store.flips import Flip
from ..times import duration
from . import steps

RECENT_MS = 14 * 86_400_000  # nobody remembers further back
MAX_FLIPS = 300
MAX_MOMENTS = 20
MIN_DOUBT = 20
ANCHORS = 2  # confirmed switches each way, from which training learns the step and the voltages of the site
ORDINARY = 0.5
BRIEF_MS = 30 * 60_000
FAMILIAR_MS = 3 * 3_600_000


class Question(NamedTuple):
    """About a flip; a moment where one may have been missed; or a label that the model disputes."""

    kind: Literal["flip", "moment", "label"]
    id: int  # the flip's or the label's; for a moment, its time
    at_ms: int
    state: State  # what the model says from then on
    why: str
    worth: float


def queue(db: Database, data_dir: Path, limit: int = 10) -> list[Question]:
    since_ms = samples.present_ms(db) - RECENT_MS
    asked = "SELECT at_ms FROM standing WHERE at_ms >= ? ORDER BY at_ms"
    asked_ms = [at_ms for (at_ms,) in db.execute(asked, (since_ms,))]
    told, recent = timeline.labelled(db, since_ms), _recent(db, since_ms)
    known_ms = asked_ms + [flip.time_ms for flip in recent]
    found = [*_flips(db, recent, told), *_moments(db, since_ms, told, known_ms), *_disputes(db, data_dir)]

    def worth(question: Question) -> float:
        """An answer near an earlier one mostly repeats it."""
        place = bisect_left(asked_ms, question.at_ms)
        near = any(abs(at_ms - question.at_ms) < FAMILIAR_MS for at_ms in asked_ms[max(place - 1, 0) : place + 1])
        return question.worth * (0.7 if near else 1)

    ranked = sorted(found, key=lambda question: (worth(question), question.at_ms), reverse=True)
    return [_pinpoint(db, question) if question.kind == "moment" else question for question in ranked[:limit]]


def count_waiting(db: Database) -> int:
    """Recent flips with no answer."""
    since_ms = samples.present_ms(db) - RECENT_MS
    return len(_unanswered(db, _recent(db, since_ms), timeline.labelled(db, since_ms)))


def about_flip(flip: Flip, why: str = "", worth: float = 0) -> Question:
    return Question("flip", flip.id, flip.time_ms, flip.state, why, worth)


def _recent(db: Database, since_ms: int) -> list[Flip]:
    return flips.latest(db, MAX_FLIPS, since_ms=since_ms)[::-1]


def _unanswered(db: Database, recent: list[Flip], told: timeline.Timeline) -> list[int]:
    """Their places in `recent`. A flip with labels on both sides needs no answer."""
    if not recent:
        return []
    answered = {row[0] for row in db.execute("SELECT flip_id FROM standing WHERE at_ms >= ?", (recent[0].time_ms,))}
    times_ms = np.array([flip.time_ms for flip in recent], np.int64)
    bare = (told.at(times_ms - 1) == State.UNKNOWN) | (told.at(times_ms) == State.UNKNOWN)
    return [place for place in np.flatnonzero(bare).tolist() if recent[place].id not in answered]


def _flips(db: Database, recent: list[Flip], told: timeline.Timeline) -> Iterator[Question]:
    usual = {
        state: np.sort([(flip.before_v, flip.current - flip.before_a) for flip in same], axis=0)[
            len(same) // 2
        ].tolist()
        for state in (State.GRID, State.BATTERY)
        if (same := [flip for flip in recent if flip.state == state])
    }
    agreed = "SELECT state, count(*) FROM standing JOIN flips ON flips.id = flip_id WHERE kind = 'right' GROUP BY state"
    confirmed = dict(db.execute(agreed))
    for place in _unanswered(db, recent, told):
        flip = recent[place]
        usual_v, usual_a = usual[flip.state]
        lasted_ms = recent[place + 1].time_ms - flip.time_ms if place + 1 < len(recent) else BRIEF_MS
        reasons = {
            "It has not been checked yet": 0.1,
            "The model was not sure": 4 * min(flip.probability, 1 - flip.probability),
            "The current did not step as it usually does": abs(flip.current - flip.before_a - usual_a)
            / max(abs(usual_a), 0.1),
            "It came at an unusual voltage": 20 * abs(flip.before_v - usual_v) / max(usual_v, 1),
            f"It was over in {duration(lasted_ms / MILLI)}": 0.7 * (lasted_ms < BRIEF_MS),
        }
        worth = sum(min(weight, 1) for weight in reasons.values())
        if worth < ORDINARY and confirmed.get(flip.state, 0) < ANCHORS:
            yield about_flip(flip, "A few ordinary switches show the model what yours look like", 4 - worth)
            continue
        yield about_flip(flip, max(reasons, key=reasons.__getitem__), worth)


def _moments(db: Database, since_ms: int, told: timeline.Timeline, known_ms: list[int]) -> Iterator[Question]:
    """Ten-minute periods with a pump-sized step but no flip, or in which the model wavered, away from `known_ms`."""
    width_ms = summaries.WIDTHS_MS[0]
    pump_ma = steps.pump_milliamps(db)
    rows = db.execute(
        "SELECT start_ms, step_ma, doubt FROM summaries WHERE width_ms = ? AND start_ms >= ? "
        "AND (step_ma >= ? OR doubt >= ?)",
        (width_ms, since_ms, pump_ma * 0.6 if pump_ma else 5 * steps.MIN_STEP_MA, MIN_DOUBT),
    ).fetchall()
    if not rows:
        return
    starts_ms, steps_ma, doubts = np.array(rows, np.int64).T
    ratios = np.maximum(steps_ma, 1) / (pump_ma or max(steps_ma.max(), 1))
    likeness = np.minimum(ratios, 1 / ratios) ** 3
    worths = 0.8 * likeness + doubts / 50
    settled = {(at_ms + off_ms) // width_ms * width_ms for at_ms in known_ms for off_ms in (-60_000, 60_000)}
    bare = (told.at(starts_ms) == State.UNKNOWN) | (told.at(starts_ms + width_ms - 1) == State.UNKNOWN)
    open_ones = [k for k in np.argsort(-worths).tolist() if bare[k] and rows[k][0] not in settled]
    for k in open_ones[:MAX_MOMENTS]:
        why = "The current stepped as it does at a switch" if likeness[k] > 0.3 else "The model was not sure"
        yield Question("moment", rows[k][0], rows[k][0], State.UNKNOWN, why, float(worths[k]))


def _pinpoint(db: Database, question: Question) -> Question:
    """From the period to the sample in it."""
    near = samples.read(db, question.at_ms - steps.SNAP_MS, question.at_ms + summaries.WIDTHS_MS[0])
    if not len(near):
        return question
    steps_ma, doubts = summaries.signs_of_a_switch(near)
    best = int(((1 + steps_ma * (50 + doubts)) * (near.time_ms >= question.at_ms)).argmax())
    at_ms = int(near.time_ms[best])
    return question._replace(id=at_ms, at_ms=at_ms, state=State(near.detected[best]))


def _disputes(db: Database, data_dir: Path) -> Iterator[Question]:
    """Keeping such a label repeats it, which settles the question."""
    with suppress(ModelError, InputError):
        outcome = registry.history(data_dir).outcome
        for label in (labels.get(db, label_id) for label_id in (outcome.disputed if outcome else [])):
            if label.standing and label.stretches:
                start_ms, _, state = label.stretches[-1]
                why = "Even after training on this label, the model is sure of the opposite"
                yield Question("label", label.id, start_ms, State(1 - state), why, 5.0)
