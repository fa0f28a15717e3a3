"""Train a model from readings, labelled or not, and say how far it can be trusted."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..drivers.errors import InputError
from ..drivers.reading import Measures
from ..drivers.recording import Recording
from .baselines.comparison import input_blocks
from .baselines.rows import is_table
from .baselines.scratch import train_from_scratch
from .baselines.tables import tally
from .detector import Detector
from .evaluation import Score, changes, pooled, score
from .inputs.stream import PLAIN
from .modelfile import Model
from .options import TrainingOptions
from .training.days import day_of
from .training.finetune import fine_tune
from .training.fitting import Fitted
from .training.labels import LABEL_NEXT, backwards_note, check_consistent, check_labels, check_taught
from .training.sensors import sensor_of
from .training.teaching import TrainingPeriod, periods_from_labels, periods_with_hindsight

ENOUGH_SWITCHES = 4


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
    if options.rate is not None and not 0 < options.rate < np.inf:
        raise InputError("the learning rate must be a number above 0")
    timed = all(part.timed for part in parts)
    if not timed and options.inputs == "history":
        raise InputError("history inputs need a time column")
    from_scratch = options.from_scratch or not timed
    # A baseline weighs every row alike, so there hindsight's rows would outvote the labels.
    outvoted = from_scratch and any(part.states.max() >= 0 for part in parts)
    measures, periods = _periods(parts, options, bool(parts) and timed and options.self_teaching and not outvoted)
    method = train_from_scratch if from_scratch else fine_tune
    fitted = method(periods, measures, options, progress or (lambda share: None))

    labelled = [replace(readings, states=labels) for readings, labels, _ in periods if labels.max() >= 0]
    taught = [period.readings for period in periods]
    validation = _held_out_score(labelled or taught, fitted, measures)
    notes = backwards_note(labelled) if labelled and measures == "net" else []
    if not labelled:
        notes += _self_taught_notes(validation)
    elif is_table(*parts):
        notes += _table_notes(fitted.model, measures, Recording.join(labelled))
    else:
        notes += _log_notes(fitted, validation, from_scratch)
    if labelled and any((readings.states != labels).any() for readings, labels, _ in periods):
        notes.append("Where there is no label, it learned from the stretches of which hindsight is sure.")
    info = _info(labelled, taught, fitted, validation) | {"seed": options.seed}
    info["trained"] = "from scratch" if from_scratch else "fine-tuned" if labelled else "self-taught"
    return TrainingResult(replace(fitted.model, info=info), notes)


def _periods(
    recordings: Sequence[Recording], options: TrainingOptions, teaching: bool
) -> tuple[Measures, list[TrainingPeriod]]:
    (check_consistent if teaching else check_labels)(recordings)
    measures = options.measures or sensor_of(recordings)
    periods = periods_with_hindsight(recordings, measures) if teaching else periods_from_labels(recordings)
    periods = [period for period in periods if period.readings.states.max() >= 0]
    check_taught([period.readings for period in periods])
    return measures, periods


def _held_out_score(recordings: Sequence[Recording], fitted: Fitted, measures: Measures) -> Score | None:
    """Replay everything, taking each day's answers from the copy that did not learn from that day."""
    if not fitted.checks:
        return None
    scores = []
    for part in recordings:
        detectors = [(Detector(model), days) for model, days in fitted.checks]
        said, truth = np.full((2, len(part)), -1, np.int8)
        for rows, inputs in input_blocks(fitted.model, measures, part):
            for detector, days in detectors:
                held = np.isin(day_of(part.times[rows]), days)
                said[rows][held], truth[rows][held] = (
                    detector.decide(part.times[rows], inputs)[0][held],
                    part.states[rows][held],
                )
        scores.append(score(part.times, truth, said))
    return pooled(scores)


def _self_taught_notes(validation: Score | None) -> list[str]:
    notes = ["No reading has a label, so it learned from the stretches of which hindsight is sure."]
    if validation is None:
        return [*notes, "A log of three days or more would teach it better, and let it check itself."]
    return [
        *notes,
        f"On held-out days it differed from hindsight for {validation.wrong_min_a_day:.1f} minutes a day. "
        "That is the model checking itself, and no proof that either is right.",
    ]


def _table_notes(model: Model, measures: Measures, table: Recording) -> list[str]:
    if model.inputs == PLAIN:
        kind = (
            "This is a plain model of voltage and current. "
            "For the daemon, a log of three days or more, with dates in its time column, trains a far better one."
        )
    else:
        kind = "This model goes by history, and so few rows have none to teach. Add --inputs plain to learn from them."
    counted = tally(model, measures, table)
    return [
        kind,
        f"It gets {counted.right:,} of {counted.rows:,} rows right. It learned from those rows, which flatters it.",
        *([f"It is wrong at {counted.mistakes()}."] if len(counted.wrong) else []),
    ]


def _log_notes(fitted: Fitted, validation: Score | None, from_scratch: bool) -> list[str]:
    if validation is None or not validation.switches:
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
    if from_scratch and fitted.curve.overfits:
        notes.append(
            f"It overfits after epoch {fitted.curve.best_epoch}, so training went back to there. "
            "Labels from days with other weather would help most."
        )
    return notes


def _info(
    labelled: Sequence[Recording], taught: Sequence[Recording], fitted: Fitted, validation: Score | None
) -> dict[str, Any]:
    """The first and last label may be hindsight's: they mark the days that would flatter this model."""
    scored = validation if labelled else None
    return {
        "labelled_rows": sum(int((part.states >= 0).sum()) for part in labelled),
        "labelled_switches": sum(len(changes(part.states)[0]) for part in labelled),
        "first_label_s": min(float(part.times[np.argmax(part.states >= 0)]) for part in taught),
        "last_label_s": max(float(part.times[::-1][np.argmax(part.states[::-1] >= 0)]) for part in taught),
        "validation": scored and {name: round(value, 3) for name, value in scored._asdict().items()},
        "curves": fitted.curve.summary(),
    }
