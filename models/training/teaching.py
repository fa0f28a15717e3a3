"""Self-teaching: where the owner has said nothing, hindsight's confident stretches serve as labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...drivers.durations import DAY_S
from ...drivers.reading import Measures
from ...drivers.recording import Recording, States
from ..evaluation import row_seconds
from ..hindsight import settle
from .days import day_of

CONFIDENT = 0.9
MAX_DAYS, MAX_ROWS = 45, 1_500_000  # the newest are taught; a day counts if it has readings
EDGE_S = 15 * 60  # a label that differs only this near a switch is a little early or late


class TrainingPeriod(NamedTuple):
    """Readings to learn from. Their states are the owner's labels where there are some, and hindsight's elsewhere."""

    readings: Recording
    labels: States  # the owner's alone
    hindsight: NDArray[np.float32] | None = None  # its probability of battery, wherever it gave the state


def periods_from_labels(recordings: Sequence[Recording]) -> list[TrainingPeriod]:
    return [TrainingPeriod(part, part.states) for part in recordings]


def periods_with_hindsight(recordings: Sequence[Recording], measures: Measures) -> list[TrainingPeriod]:
    return [_period(part, measures) for part in recordings]


def _period(recording: Recording, measures: Measures) -> TrainingPeriod:
    first_day = np.unique(day_of(recording.times))[-MAX_DAYS:][0]
    first = max(int(np.searchsorted(recording.times, first_day * DAY_S)), len(recording) - MAX_ROWS)
    recent = recording[first:]
    if recent.states.min() >= 0:
        return TrainingPeriod(recording, recording.states)
    probabilities = np.concatenate([part.probabilities for part in settle([recent], measures)])
    sure = np.abs(probabilities - 0.5) >= CONFIDENT - 0.5
    taught = period_from(recent, (probabilities > 0.5).astype(np.int8), sure)
    states = np.concatenate([recording.states[:first], taught.readings.states])
    return TrainingPeriod(
        replace(recording, states=states), recording.states, np.pad(probabilities.astype(np.float32), (first, 0))
    )


def period_from(recording: Recording, guesses: States, sure: NDArray[np.bool_]) -> TrainingPeriod:
    """The recording's own labels and, where it has none, the `guesses` of which hindsight is `sure`."""
    believed = sure & (recording.states < 0) & ~_disputed(recording, guesses)
    return TrainingPeriod(replace(recording, states=np.where(believed, guesses, recording.states)), recording.states)


def _disputed(recording: Recording, guesses: States) -> NDArray[np.bool_]:
    """The rows of each spell that a label contradicts. Hindsight is then not believed for any of that spell."""
    labelled = recording.states >= 0
    against = labelled & (recording.states != guesses)
    if not against.any():
        return np.zeros_like(labelled)
    starts = np.diff(guesses, prepend=guesses[0] - 1) != 0
    spells, seconds = np.cumsum(starts) - 1, row_seconds(recording.times)
    edges_s, rows = np.append(recording.times[starts], recording.times[-1]), np.flatnonzero(against)
    times_s, own = recording.times[rows], spells[rows]
    inside = np.minimum(times_s - edges_s[own], edges_s[own + 1] - times_s) > EDGE_S
    within = np.bincount(own, inside, len(edges_s) - 1) > 0
    mostly = np.bincount(own, seconds[rows], len(edges_s) - 1) > np.diff(edges_s) / 2
    disputed: NDArray[np.bool_] = (within | mostly)[spells]
    return disputed
