"""Train a model from labelled readings, and say how far it can be trusted."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, get_args

import numpy as np

from ..drivers.errors import InputError
from ..drivers.reading import Measures
from ..drivers.recording import Recording
from .days import day_of
from .detector import Detector
from .evaluation import Score, changes, pooled, score
from .features import Features
from .finetune import fine_tune, placed_model
from .fitting import Fitted
from .labels import LABEL_NEXT, backwards_note, check_labels
from .modelfile import Model
from .scratch import train_from_scratch
from .training_options import TrainingOptions

__all__ = ["TrainingOptions", "TrainingResult", "sensor_of", "train"]

ENOUGH_SWITCHES = 4
ONE_SIDED = 0.25  # the largest current one way, as a share of that the other way
MAX_TRIAL_ROWS = 400_000


class TrainingResult(NamedTuple):
    model: Model
    notes: list[str]  # sentences for the owner


def train(
    recordings: Recording | Sequence[Recording],
    options: TrainingOptions,
    progress: Callable[[float], object] | None = None,
) -> TrainingResult:
    """`progress` is called with the share of the work that is done."""
    parts = [part for part in ([recordings] if isinstance(recordings, Recording) else recordings) if len(part)]
    parts = [part for part in parts if part.states.max() >= 0]
    check_labels(parts)
    if options.rate is not None and not 0 < options.rate < np.inf:
        raise InputError("the learning rate must be a number above 0")
    timed = all(part.timed for part in parts)
    if not timed and options.inputs == "history":
        raise InputError("history inputs need a time column")
    measures = options.measures or sensor_of(parts)
    method = train_from_scratch if options.from_scratch or not timed else fine_tune
    fitted = method(parts, measures, options, progress or (lambda share: None))

    validation = _held_out_score(parts, fitted, measures)
    notes = backwards_note(parts) if measures == "net" else []
    notes += _notes(fitted, validation, timed)
    # `net` is what commands assume when they are not told, so a model made for one sensor answers to that too.
    served = tuple(dict.fromkeys((measures, *(() if options.measures else _possible_sensors(parts)), "net")))
    info = _info(parts, fitted, validation, options, from_scratch=method is train_from_scratch)
    return TrainingResult(replace(fitted.model, measures=served, info=info), notes)


def _possible_sensors(recordings: Sequence[Recording]) -> tuple[Measures, ...]:
    charge = max(float(part.amps.max()) for part in recordings)
    drain = -min(float(part.amps.min()) for part in recordings)
    if min(charge, drain) > ONE_SIDED * max(charge, drain):
        return ("net",)
    return get_args(Measures)


def sensor_of(recordings: Sequence[Recording]) -> Measures:
    """The kind whose pretrained model best matches the labels. A rarer kind must be clearly better."""
    candidates = _possible_sensors(recordings)
    if len(candidates) == 1 or not all(part.timed for part in recordings):
        return candidates[0]
    best, least_wrong = candidates[0], np.inf
    longest = max(recordings, key=lambda part: int((part.states >= 0).sum()))
    trial = longest[: np.flatnonzero(longest.states >= 0)[-1] + 1][-MAX_TRIAL_ROWS:]
    for measures in candidates:
        said, _ = Detector(placed_model([trial], measures), measures).run(trial.times, trial.volts, trial.amps)
        wrong = score(trial.times, trial.states, said).wrong_min_a_day
        if wrong < 0.7 * least_wrong - 1:
            best, least_wrong = measures, wrong
    return best


def _held_out_score(recordings: Sequence[Recording], fitted: Fitted, measures: Measures) -> Score | None:
    """Replay everything, taking each day's answers from the copy that did not learn from that day."""
    if not fitted.checks:
        return None
    scores = []
    for part in recordings:
        detectors = [(Detector(model), days) for model, days in fitted.checks]
        said, truth = np.full((2, len(part)), -1, np.int8)
        features = Features(fitted.model.inputs, measures, fitted.model.site)
        for rows, inputs in features.blocks(part.times, part.volts, part.amps):
            for detector, days in detectors:
                held = np.isin(day_of(part.times[rows]), days)
                said[rows][held], truth[rows][held] = detector.decide(inputs)[0][held], part.states[rows][held]
        scores.append(score(part.times, truth, said))
    return pooled(scores)


def _notes(fitted: Fitted, validation: Score | None, timed: bool) -> list[str]:
    if not timed:
        return [
            "With no times, this is a plain model of voltage and current, and it could not be validated. "
            "A file with a time column trains a far better one."
        ]
    if validation is None:
        return [
            "The labels are too few to tell how good this model is. On two more days, label "
            f"{' and '.join(LABEL_NEXT.values())}."
        ]
    notes = [
        f"On held-out days: {validation.wrong_min_a_day:.1f} wrong minutes and {validation.false_flips_a_day:.1f} "
        f"false flips a day, with {validation.caught:.0%} of {validation.switches} switches caught."
    ]
    if validation.switches < ENOUGH_SWITCHES:
        notes.append("Those switches are too few to tell much. Label the minutes around some more, in both directions.")
    if fitted.curve.overfits:
        notes.append(
            f"It overfits after epoch {fitted.curve.best_epoch}, so training went back to there. "
            "Labels from days with other weather would help most."
        )
    return notes


def _info(
    recordings: Sequence[Recording],
    fitted: Fitted,
    validation: Score | None,
    options: TrainingOptions,
    from_scratch: bool,
) -> dict[str, Any]:
    return {
        "trained": "from scratch" if from_scratch else "fine-tuned",
        "seed": options.seed,
        "labelled_rows": sum(int((part.states >= 0).sum()) for part in recordings),
        "labelled_switches": sum(len(changes(part.states)[0]) for part in recordings),
        "first_label_s": min(float(part.times[np.argmax(part.states >= 0)]) for part in recordings),
        "last_label_s": max(float(part.times[::-1][np.argmax(part.states[::-1] >= 0)]) for part in recordings),
        "validation": validation and {name: round(value, 3) for name, value in validation._asdict().items()},
        "curves": fitted.curve.summary(),
    }
