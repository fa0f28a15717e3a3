"""Trains a candidate, replays it beside the model in use, and promotes it only if it is no worse."""

import time
from collections.abc import Callable

import numpy as np

from ...drivers.errors import InputError
from ...drivers.reading import Measures, State
from ...drivers.recording import Recording
from ...models.detector import Detector
from ...models.evaluation import pooled, score
from ...models.modelfile import Model, pretrained
from ...models.options import TrainingOptions
from ...models.train import train
from ..access import open_store
from ..config import Config
from ..store import labels
from ..store.labels import Label
from . import registry
from .dataset import read_dataset, within
from .holdout import split
from .registry import History, Outcome, Scores

FALSE_FLIP_MINUTES = 8  # a false flip is as bad as this long in the wrong state
SURE = 0.9
MAX_DISPUTABLE = 500

Progress = Callable[[float], object] | None


def retrain(config: Config, progress: Progress = None) -> Outcome:
    with registry.changing(config.data_dir) as held:
        with open_store(config.data_dir) as db:
            last_label = labels.highest_id(db)
            last, start = held.outcome, pretrained("live", config.sensor.measures).id
            if last and last.candidate and (last.last_label, last.started_from) == (last_label, start):
                return Outcome(
                    time.time(), False, "Kept the current model: no label has changed since the last retrain"
                )
            dataset, owners = read_dataset(db), labels.latest(db, MAX_DISPUTABLE)
        try:
            outcome = _compare(config, held, dataset, owners, progress)
        except InputError as error:
            outcome = Outcome(time.time(), False, f"Kept the current model: {error}")
        outcome.last_label, outcome.started_from, held.outcome = last_label, start, outcome
    return outcome


def _compare(
    config: Config, held: History, dataset: list[Recording], owners: list[Label], progress: Progress
) -> Outcome:
    measures = config.sensor.measures
    current, _ = registry.in_use(config.data_dir)
    seen_s = next((entry.trained for entry in reversed(held.promoted) if entry.id == current.id), [])
    training_s, testing_s = split(dataset, seen_s)
    training = [within(recording, training_s) for recording in dataset]
    candidate = train(training, TrainingOptions(measures=measures, self_teaching=False), progress).model
    tests = [test for recording in dataset if ((test := within(recording, testing_s)).states != State.UNKNOWN).any()]
    old, hours = _replay(current, measures, tests)
    new, _ = _replay(candidate, measures, tests)
    promoted = new.wrong_minutes <= old.wrong_minutes and _cost(new) <= _cost(old)
    reason = (
        f"{f'Now using model {candidate.id}' if promoted else 'Kept the current model'}: on {hours:.1f} hours "
        f"of labels that neither had seen, the new one was wrong for {new.wrong_minutes:.1f} minutes "
        f"with {new.false_flips} false flips, and the old one for {old.wrong_minutes:.1f} with {old.false_flips}"
    )
    if promoted:
        registry.promote(config.data_dir, held, candidate, reason, training_s)
    disputed = _disputed(candidate, measures, training, owners)
    return Outcome(time.time(), promoted, reason, 0, hours, old, new, disputed)


def _replay(model: Model, measures: Measures, tests: list[Recording]) -> tuple[Scores, float]:
    said = (Detector(model, measures).run(test.times, test.volts, test.amps)[0] for test in tests)
    got = pooled([score(test.times, test.states, states) for test, states in zip(tests, said, strict=True)])
    wrong_minutes, false_flips = got.wrong_min_a_day * got.days, got.false_flips_a_day * got.days
    return Scores(round(wrong_minutes, 1), round(false_flips), got.missed), got.days * 24


def _cost(scores: Scores) -> float:
    return scores.wrong_minutes + FALSE_FLIP_MINUTES * scores.false_flips


def _disputed(model: Model, measures: Measures, dataset: list[Recording], owners: list[Label]) -> list[int]:
    """Labels that the model was trained on and is still sure are mostly wrong."""
    found = set()
    for recording in dataset:
        _, probabilities = Detector(model, measures).run(recording.times, recording.volts, recording.amps)
        for label in owners:
            for start_s, end_s, state in label.stretches if label.standing and label.kind != "kept" else []:
                rows = slice(*np.searchsorted(recording.times, [start_s, end_s]))
                against = (np.abs(probabilities[rows] - state) > SURE) & (recording.states[rows] == state)
                if against.sum() > len(against) / 2:
                    found.add(label.id)
    return sorted(found)
