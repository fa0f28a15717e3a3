"""Which days a new model is tested on. Each is held out of one of two trials, and the model in use saw none."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...drivers.durations import DAY_S
from ...drivers.reading import State
from ...drivers.recording import Floats
from ...models.training.days import day_of
from ...models.training.teaching import TrainingPeriod
from ..store import timeline
from ..store.database import Database
from ..store.timeline import Timeline

TRIALS = 2
NOT_TESTED = -1
WARM_UP_DAYS = 7  # the inputs remember little that is older, so after these a replay has the daemon's own state
LEAST_DAYS, MOST_DAYS = 7, 14  # of the newest, which can be tested on
LONGEST_ANSWER_S = 1.5 * DAY_S  # a label that covers more is shared out by the day


class Answer(NamedTuple):
    id: int
    start_s: float
    end_s: float


def answers_between(db: Database, since_s: float, until_s: float) -> list[Answer]:
    """The owner's labels, each from its first moment to its last."""
    found: dict[int, Answer] = {}
    for said in timeline.owners_labels(db, since_s, until_s):
        earlier = found.get(said.id, said)
        found[said.id] = Answer(said.id, min(said.start_s, earlier.start_s), max(said.end_s, earlier.end_s))
    return list(found.values())


def trial_of(times_s: Floats, answers: list[Answer], learned: Timeline, relabelled: Timeline) -> NDArray[np.int8]:
    """For each reading, the trial that is tested on it.

    A time is new to the model in use if it has not `learned` it, or if its day has been `relabelled` since.
    """
    days = day_of(times_s)
    short = sorted((item.start_s, item.end_s) for item in answers if item.end_s - item.start_s <= LONGEST_ANSWER_S)
    for start_s, end_s in short:  # an answer goes whole with the day on which it begins
        first, end = np.searchsorted(times_s, [start_s, end_s])
        days[first:end] = days[first : first + 1]
    new = ~learned.covers(times_s) | np.isin(days, np.unique(days[relabelled.covers(times_s)]))
    all_days = np.unique(days)
    testable = all_days[-int(np.clip(len(all_days) - WARM_UP_DAYS, LEAST_DAYS, MOST_DAYS)) :]
    tested = np.intersect1d(testable, days[new])
    trials = np.full(len(times_s), NOT_TESTED, np.int8)
    for place, day in enumerate(tested):
        trials[days == day] = place % TRIALS
    trials[~new] = NOT_TESTED
    return trials


def without(period: TrainingPeriod, rows: NDArray[np.bool_]) -> TrainingPeriod:
    """The same readings, with nothing to learn from those rows."""
    states, labels = (np.where(rows, np.int8(State.UNKNOWN), said) for said in (period.readings.states, period.labels))
    return TrainingPeriod(replace(period.readings, states=states), labels)
