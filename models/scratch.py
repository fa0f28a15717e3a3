"""Train from nothing: a perceptron, or an MLP of any shape."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..drivers.reading import Measures
from ..drivers.recording import Recording, States
from .belief import CALM, OUTPUTS
from .days import Days, day_of, folds
from .features import plain_inputs
from .fitting import Course, Descent, Fitted, fit
from .mlp import Array, Network
from .modelfile import Model
from .past import BlockPast
from .rows import Rows, cross_entropy, perceptron_epoch
from .sequences import Sequences, site_examples
from .training_options import TrainingOptions

HIDDEN = (32, 16)
RATES = {"adam": 0.005, "rmsprop": 0.003, "sgd": 0.05}
PERCEPTRON_RATE = 0.01
EPOCHS = 30
MIN_STEPS = 2000  # so that a handful of rows is learned too
MAX_PLAIN_ROWS = 100_000


def train_from_scratch(
    recordings: Sequence[Recording], measures: Measures, options: TrainingOptions, progress: Callable[[float], object]
) -> Fitted:
    rng = np.random.default_rng(options.seed)
    hidden = HIDDEN if options.hidden is None else options.hidden
    timed = all(part.timed for part in recordings)
    kind = options.inputs or ("history" if timed and hidden else "plain")
    held_out = next(iter(folds(recordings)), np.empty(0, np.int64))
    examples = site_examples(recordings, measures, None) if kind == "history" else None

    course: Course
    if examples and hidden:
        network = Network.random((examples.inputs.shape[1], *hidden, OUTPUTS), options.activation or "relu", rng)
        network.layers[-1][-1] = CALM
        held = np.isin(examples.days, held_out)
        course, check = Sequences(examples.only(~held), runs=2), Sequences(examples.only(held))
        batches, mean, scale = len(held) / 512, np.zeros(1), np.ones(1)

        def validate() -> float:
            return check.refresh(network) / max(float(held.mean()), 1e-9)
    else:
        if examples:
            labelled = examples.take(examples.states >= 0)
            inputs, states, days = labelled.inputs.astype(np.float32), labelled.states, labelled.days
        else:
            inputs, states, days = _plain_rows(recordings, timed)
        held = np.isin(days, held_out)
        mean, spread = inputs.mean(axis=0), inputs.std(axis=0)
        scale = (spread > 1e-3) / np.maximum(spread, 1e-3)
        inputs = (inputs - mean) * scale
        network = Network.random((inputs.shape[1], *hidden, 1), options.activation or "relu", rng)
        course = rows = Rows(inputs[~held], states[~held])
        batches = len(held) / 200

        def validate() -> float:
            outputs, truth = network(inputs[held]), states[held, None]
            return cross_entropy(truth, outputs)[0] if hidden else float(np.mean((outputs >= 0) != truth))

    descent = Descent(network, options.optimiser)

    def epoch(share: float) -> float:
        if hidden:
            return descent.epoch(course, share * (options.rate or RATES[options.optimiser]), rng)
        order = rng.permutation(len(rows.inputs))
        rate = options.rate or PERCEPTRON_RATE
        return perceptron_epoch(network.weights, rows.inputs[order], rows.states[order, 0], rate)

    epochs = options.epochs or max(EPOCHS, min(MIN_STEPS // math.ceil(batches), 500))
    curve = fit(network, epoch, validate if len(held_out) else None, epochs, progress)
    # Fold the standardising into the first layer, so that the model takes its inputs as they come.
    first = network.layers[0]
    first[:-1] *= scale[:, None]
    first[-1] -= (mean[:, None] * first[:-1]).sum(axis=0)
    model = Model(network, kind, reads_as=measures, perceptron=not hidden)
    return Fitted(model, curve, [(model, held_out)] if len(held_out) else [])


def _plain_rows(recordings: Sequence[Recording], timed: bool) -> tuple[Array, States, Days]:
    every = math.ceil(sum(int((part.states >= 0).sum()) for part in recordings) / MAX_PLAIN_ROWS)
    rows = Recording.join(part[np.flatnonzero(part.states >= 0)[::every]] for part in recordings)
    inputs = np.column_stack(plain_inputs(BlockPast(), rows.times, rows.volts, rows.amps)).astype(np.float32)
    days = day_of(rows.times)
    if not timed or len(np.unique(days)) < 2:
        inputs[:, 2:] = 0  # within one day, the clock alone would explain the labels
    return inputs, rows.states, days
