"""Models side by side on the same labelled days."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...drivers.durations import DAY_S
from ...drivers.reading import Measures, State
from ...drivers.recording import Recording, States
from ..detector import Detector, input_stream
from ..evaluation import Score, score
from ..inputs.stream import PLAIN
from ..mlp import Array
from ..modelfile import Model
from ..options import TrainingOptions
from ..training.days import day_of
from .rows import plain_blocks

SETTLE_S = DAY_S  # by when a belief has forgotten where it started
PLAIN_GROUPS = ("voltage", "current", "time of day", "time of day")
PLAIN_LADDER = {
    "perceptron": TrainingOptions(hidden=(), inputs="plain"),
    "1 hidden layer": TrainingOptions(hidden=(32,), inputs="plain"),
    "2 hidden layers": TrainingOptions(hidden=(32, 16), inputs="plain"),
    "3 hidden layers": TrainingOptions(hidden=(32, 16, 8), inputs="plain"),
}
LADDER = PLAIN_LADDER | {
    "3 layers, history": TrainingOptions(hidden=(32, 16, 8), inputs="history"),
    "fine-tuned": TrainingOptions(),
}


class Assessment(NamedTuple):
    score: Score
    reliance: list[tuple[str, float]]  # wrong minutes a day added with each group of inputs at its mean, most first


def first_test_row(recording: Recording, train_days: int | None) -> int:
    """Where the days to learn from end, or 0 if none would be left to score.

    By default they are half of the labelled days, or as many as it takes to meet both labels.
    """
    days = np.unique(day_of(recording.times[recording.states >= 0]))
    if not train_days:
        firsts = [np.argmax(recording.states == state) for state in (State.GRID, State.BATTERY)]
        train_days = max(len(days) // 2, int((days <= day_of(recording.times[firsts]).max()).sum()))
    if not 0 < train_days < len(days):
        return 0
    return int(np.searchsorted(recording.times, days[train_days] * DAY_S))


def score_from(first: int, recording: Recording, said: States) -> Score:
    return score(recording.times[first:], recording.states[first:], said[first:])


def score_model(model: Model, measures: Measures, recording: Recording, first: int) -> Score:
    """The rows before `first` are history only."""
    return score_from(
        first, recording, Detector(model, measures).run(recording.times, recording.volts, recording.amps)[0]
    )


def input_blocks(model: Model, measures: Measures, recording: Recording) -> Iterator[tuple[slice, Array]]:
    blocks = plain_blocks if model.inputs == PLAIN else input_stream(model, measures).blocks
    return blocks(recording.times, recording.volts, recording.amps)


def assess(
    model: Model, measures: Measures, recording: Recording, first: int, progress: Callable[[float], object]
) -> Assessment:
    """The rows before `first` are history only."""
    detector, said, sums = Detector(model, measures), np.empty(len(recording), np.int8), []
    for rows, inputs in input_blocks(model, measures, recording):
        said[rows] = detector.decide(recording.times[rows], inputs)[0]
        sums.append(inputs.sum(axis=0))
    usual, mean = score_from(first, recording, said), np.sum(sums, axis=0) / len(recording)

    group_of = np.array(PLAIN_GROUPS if model.inputs == PLAIN else [name.partition(".")[0] for name in model.inputs])
    without = {group: (Detector(model, measures), said.copy()) for group in group_of.tolist()}
    for rows, inputs in input_blocks(model, measures, recording):
        if recording.times[rows][-1] < recording.times[first] - SETTLE_S:
            continue  # the inputs need all of the history, but the trials, which cost far more, do not
        for group, (detector, states) in without.items():
            columns = group_of == group
            kept, inputs[:, columns] = inputs[:, columns], mean[columns]
            states[rows] = detector.decide(recording.times[rows], inputs)[0]
            inputs[:, columns] = kept
        progress(rows.stop / len(recording))
    added = {
        group.replace("_", " "): score_from(first, recording, states).wrong_min_a_day - usual.wrong_min_a_day
        for group, (_, states) in without.items()
    }
    return Assessment(usual, sorted(added.items(), key=lambda item: -item[1]))
