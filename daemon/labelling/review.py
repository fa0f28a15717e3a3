"""The review queue: the times at which the live answer and hindsight disagree, or hindsight is unsure."""

from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from ...drivers.durations import DAY_S, HOUR_S
from ...drivers.reading import State
from ...drivers.recording import Floats
from ..learning import disputes
from ..store import flips, hindsight, labels, samples, timeline
from ..store.database import Database
from ..store.flips import Flip
from ..store.timeline import Stretch, Timeline
from ..store.units import just_after
from ..times import duration
from . import skipped

RECENT_S = 14 * DAY_S  # nobody remembers further back
LEAST_DIFFERENCE_S = 15 * 60  # a flip that is earlier or later by less is not worth the owner's time
LEAST_FALSE_SPELL_S = 2 * 60
LEAST_DOUBT_S = HOUR_S
NEAR_S = 60.0

PHYSICS = {
    State.GRID: "At that time of day the battery drains whenever it feeds the pump, and it did not drain",
    State.BATTERY: "At that time of day the battery rests while the pump is on the grid, and it was draining",
}
KEPT_ONLY_FOR_THE_REPORT = "If you keep the label, it counts in the report but is not learned from"
LEARNED_IF_KEPT = "The label is learned from only if you keep it"


class Question(NamedTuple):
    """About a flip; a moment where one may have been missed; or a label that is set aside."""

    kind: Literal["flip", "moment", "label"]
    about: str  # the flip's or the label's id; for a moment, its time in Unix seconds
    at_s: float
    state: State  # what was published from then on or, for a label, what the readings show
    why: str
    worth: float = 0  # the seconds that are in doubt
    late: bool = False  # of a flip: if it is wrong, that is because the pump had switched already

    @property
    def key(self) -> str:
        return f"{self.kind} {self.about}"


def queue(db: Database, limit: int | None = None) -> list[Question]:
    """The open questions that have not been skipped."""
    put_off = skipped.waiting(db)
    return [question for question in open_questions(db) if question.key not in put_off][:limit]


def open_questions(db: Database) -> list[Question]:
    """Labels that are set aside come first, and then the longest doubts."""
    since_s = samples.present_s(db) - RECENT_S
    said, live, settled = (read(db, since_s) for read in (timeline.labelled, timeline.detected, timeline.settled))
    differing = live.where_unlike(settled)
    unsure = settled.outside(timeline.settled(db, since_s, certainty=hindsight.PROBABLE))
    doubts = Timeline.covering([part[:2] for part in unsure.stretches()]).stretches()
    asked = [
        *((part, _about_difference) for part in differing.stretches() if _length_s(part) >= LEAST_FALSE_SPELL_S),
        *(
            (part, _about_doubt)
            for part in doubts
            if _length_s(part) >= LEAST_DOUBT_S and differing.known_s(*part[:2]) < LEAST_DIFFERENCE_S
        ),
    ]
    answered_s = np.array(labels.answered_times(db, since_s - DAY_S))
    found = [
        question
        for part, about in asked
        if part.end_s > since_s and said.known_s(*part[:2]) < _length_s(part) / 2 and not _within(answered_s, part)
        for question in about(db, part, live)
    ]
    found.sort(key=lambda question: question.worth, reverse=True)
    return [*_about_disputes(db), *found]


def count_waiting(db: Database) -> int:
    return len(queue(db))


def about_flip(flip: Flip, why: str = "", worth: float = 0, late: bool = False) -> Question:
    return Question("flip", str(flip.id), flip.time_s, flip.state, why, worth, late)


def _about_difference(db: Database, part: Stretch, live: Timeline) -> Iterator[Question]:
    """`part` has the state that was published."""
    published, length_s = State(part.state), _length_s(part)
    other, lasted = State(1 - published), duration(length_s)
    opening, closing = _flips_at(db, part.start_s, published), _flips_at(db, part.end_s, other)
    if length_s < LEAST_DIFFERENCE_S and not (opening and closing):
        return
    if opening:
        then = f"for the next {lasted}" if closing else f"and switched only {lasted} later"
        yield about_flip(
            opening[0], f"Looking back, it seems that the pump stayed on the {other.word} {then}", length_s
        )
    elif closing:
        yield about_flip(closing[0], f"Looking back, it seems that the pump switched {lasted} earlier", length_s, True)
    else:
        why = f"No switch was announced, but looking back it seems that the pump was on the {other.word} for {lasted}"
        yield _about_moment(part.start_s, published, why, length_s)


def _about_doubt(db: Database, part: Stretch, live: Timeline) -> Iterator[Question]:
    why = f"Even looking back, the readings do not show the source plainly for {duration(_length_s(part))}"
    inside = [flip for flip in flips.between(db, part.start_s - NEAR_S, part.end_s + NEAR_S) if flip.cause != "owner"]
    middle_s, worth = (part.start_s + part.end_s) / 2, _length_s(part) / 4
    if inside:
        yield about_flip(inside[0], why, worth)
    else:
        yield _about_moment(middle_s, State(live.at(middle_s)[0]), why, worth)


def _about_disputes(db: Database) -> Iterator[Question]:
    """Each label of the owner's, and of the automatic ones only the newest, which speaks for them all."""
    found = disputes.stored(db)
    automatic = [dispute for dispute in found if not dispute.label_id]
    for dispute in filter(partial(disputes.stands, db), [item for item in found if item.label_id] + automatic[-1:]):
        part, shown = Stretch(dispute.start_s, dispute.end_s, dispute.state), State(1 - dispute.state)
        evidence = PHYSICS[shown] if dispute.physical else f"Looking back, the readings plainly show the {shown.word}"
        if dispute.label_id and labels.get(db, dispute.label_id).kind != "kept":
            why = f"{evidence}. {KEPT_ONLY_FOR_THE_REPORT if dispute.physical else LEARNED_IF_KEPT}"
            yield Question("label", str(dispute.label_id), dispute.start_s, shown, why, _length_s(part))
        elif not dispute.label_id and not _within(np.array(labels.answered_times(db, part.start_s - NEAR_S)), part):
            why = f"The truth topic or a file says {State(dispute.state).word}, which is not learned from. {evidence}"
            why += f". That has happened {len(automatic)} times: are its two states swapped?" * (len(automatic) > 2)
            yield _about_moment((part.start_s + part.end_s) / 2, shown, why, _length_s(part))


def _about_moment(at_s: float, state: State, why: str, worth: float) -> Question:
    return Question("moment", f"{at_s:.3f}", at_s, state, why, worth)


def _flips_at(db: Database, time_s: float, state: State) -> list[Flip]:
    """Leaves out those that the owner caused, which need no question."""
    return [
        flip for flip in flips.between(db, time_s, just_after(time_s)) if flip.state == state and flip.cause != "owner"
    ]


def _within(times_s: Floats, part: Stretch) -> bool:
    return bool(((times_s >= part.start_s - NEAR_S) & (times_s <= part.end_s + NEAR_S)).any())


def _length_s(part: Stretch) -> float:
    return part.end_s - part.start_s
