"""Models side by side on the same labelled days."""

from collections.abc import Sequence

import numpy as np

from ...drivers.reading import Measures
from ...drivers.recording import Recording, States
from ..detector import Detector, input_stream
from ..evaluation import DAY_S, Score, score
from ..inputs.stream import PLAIN
from ..modelfile import Model
from ..options import TrainingOptions
from ..training.days import day_of

PLAIN_GROUPS = ("voltage", "current", "time of day", "time of day")
LADDER = {
    "perceptron": TrainingOptions(hidden=(), inputs="plain"),
    "1 hidden layer": TrainingOptions(hidden=(32,), inputs="plain"),
    "2 hidden layers": TrainingOptions(hidden=(32, 16), inputs="plain"),
    "3 hidden layers": TrainingOptions(hidden=(32, 16, 8), inputs="plain"),
    "3 layers, history": TrainingOptions(hidden=(32, 16, 8), inputs="history"),
    "fine-tuned": TrainingOptions(),
}


def first_test_row(recording: Recording, train_days: int | None) -> int:
    """Where the days to learn from end: by default, after half of the labelled days. 0 if none would be left."""
    days = np.unique(day_of(recording.times[recording.states >= 0]))
    train_days = train_days or len(days) // 2
    if not recording.timed or not 0 < train_days < len(days):
        return 0
    return int(np.searchsorted(recording.times, days[train_days] * DAY_S))


def score_from(first: int, recording: Recording, said: States) -> Score:
    return score(recording.times[first:], recording.states[first:], said[first:])


def score_model(model: Model, measures: Measures, recording: Recording, first: int) -> Score:
    """The rows before `first` are history only."""
    return score_from(
        first, recording, Detector(model, measures).run(recording.times, recording.volts, recording.amps)[0]
    )


def reliance(model: Model, measures: Measures, recording: Recording, first: int) -> Sequence[tuple[str, float]]:
    """The wrong minutes a day that are added when each group of inputs is held at its mean, most first."""
    columns = recording.times, recording.volts, recording.amps
    mean = np.sum([inputs.sum(axis=0) for _, inputs in input_stream(model, measures).blocks(*columns)], axis=0)
    mean /= len(recording)
    group_of = np.array(PLAIN_GROUPS if model.inputs == PLAIN else [name.partition(".")[0] for name in model.inputs])
    groups = list(dict.fromkeys(group_of.tolist()))
    detectors = [Detector(model, measures) for _ in groups]
    said = np.empty((len(groups), len(recording)), np.int8)
    for rows, inputs in input_stream(model, measures).blocks(*columns):
        for index, group in enumerate(groups):
            said[index, rows] = detectors[index].decide(
                recording.times[rows], np.where(group_of == group, mean, inputs)
            )[0]
    usual = score_model(model, measures, recording, first).wrong_min_a_day
    added = [score_from(first, recording, states).wrong_min_a_day - usual for states in said]
    return sorted(zip((group.replace("_", " ") for group in groups), added, strict=True), key=lambda item: -item[1])
