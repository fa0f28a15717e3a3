"""Models on a table of noted readings, where the score is how many rows are right."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...drivers.reading import Measures, State
from ...drivers.recording import Floats, Recording
from ..detector import Detector
from ..inputs.stream import PLAIN
from ..modelfile import Model
from ..options import TrainingOptions
from ..training.teaching import periods_from_labels
from .rows import CLOCK, plain_blocks
from .scratch import train_from_scratch

FOLDS = 5
MAX_ROWS = 2000  # to learn from for a comparison, or to draw
MAX_NAMED = 5


class Tally(NamedTuple):
    rows: int  # that have a label
    wrong: Recording

    @property
    def right(self) -> int:
        return self.rows - len(self.wrong)

    def mistakes(self) -> str:
        """The first few, by their readings."""
        first = self.wrong[:MAX_NAMED]
        named = [
            f"{volts:g} V and {amps:g} A (labelled {State(state).word})"
            for volts, amps, state in zip(first.volts, first.amps, first.states, strict=True)
        ]
        return ", ".join(named) + (f" and {more:,} more" if (more := len(self.wrong) - len(first)) else "")


def uses_clock(model: Model) -> bool:
    """Whether a plain model gives any weight to the time of day."""
    return bool(model.network.layers[0][:-1][CLOCK].any())


def lean(model: Model, times: Floats, volts: Floats, amps: Floats) -> Floats:
    """A plain model's output for each reading by itself. Zero or more means battery."""
    outputs = [model.network(inputs) for _, inputs in plain_blocks(times, volts, amps)]
    return np.concatenate(outputs)[:, 0].astype(np.float64)


def tally(model: Model, measures: Measures, table: Recording) -> Tally:
    """A plain model's answer to a row does not depend on the row above, as it would in the daemon when it is torn."""
    columns = table.times, table.volts, table.amps
    said = lean(model, *columns) >= 0 if model.inputs == PLAIN else Detector(model, measures).run(*columns)[0]
    labelled = table.states >= 0
    return Tally(int(labelled.sum()), table[labelled & (said != table.states)])


def as_table(recording: Recording) -> Recording:
    """The labelled rows with no times. Of many, an even spread of each label, so that a rare one is not lost."""
    every = int((recording.states >= 0).sum() - 1) // MAX_ROWS + 1
    rows = [np.flatnonzero(recording.states == state)[::every] for state in (State.GRID, State.BATTERY)]
    return replace(recording[np.sort(np.concatenate(rows))], timed=False)


def learn(table: Recording, measures: Measures, options: TrainingOptions) -> Model:
    return train_from_scratch(periods_from_labels([table]), measures, options, lambda share: None).model


def right_when_held_out(table: Recording, measures: Measures, options: TrainingOptions) -> int | None:
    """Each row is put to a copy that did not learn from it. None if a label has too few rows to spare one."""
    if np.bincount(table.states, minlength=2).min() < 2:
        return None
    fold_of = np.empty(len(table), np.intp)
    fold_of[np.argsort(table.states, kind="stable")] = np.arange(len(table)) % FOLDS  # so that each has both labels
    return sum(
        tally(learn(table[fold_of != fold], measures, options), measures, table[fold_of == fold]).right
        for fold in np.unique(fold_of)
    )
