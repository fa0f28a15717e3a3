"""Train from nothing: a perceptron, or an MLP of any shape."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ...drivers.reading import Measures
from ...drivers.recording import Recording, States
from ..belief import CALM, OUTPUTS
from ..inputs.choice import live_inputs
from ..inputs.stream import PLAIN
from ..mlp import Array, Network
from ..modelfile import Model
from ..options import TrainingOptions
from ..training.dataset import site_examples
from ..training.days import Days, day_of, folds
from ..training.fitting import Fitted, fit
from ..training.optimisers import Batches, Optimiser
from ..training.sequences import Sequences
from ..training.teaching import TrainingPeriod
from .rows import CLOCK, Pocket, Rows, cross_entropy, is_table, perceptron_epoch, plain_matrix

HIDDEN = (32, 16)
RATES = {"adam": 0.005, "rmsprop": 0.003, "sgd": 0.05}
PERCEPTRON_RATE = 0.01
EPOCHS, MAX_EPOCHS, MAX_TABLE_EPOCHS = 30, 500, 1000
MIN_STEPS = 2000  # so that a handful of rows is learned too
MAX_PLAIN_ROWS = 100_000


def train_from_scratch(
    periods: Sequence[TrainingPeriod], measures: Measures, options: TrainingOptions, progress: Callable[[float], object]
) -> Fitted:
    rng = np.random.default_rng(options.seed)
    recordings = [period.readings for period in periods]
    hidden = HIDDEN if options.hidden is None else options.hidden
    table = is_table(*recordings)
    kind = options.inputs or ("history" if hidden and not table else "plain")
    held_out = next(iter([] if table else folds(recordings)), np.empty(0, np.int64))
    names = live_inputs() if kind == "history" else PLAIN
    examples = site_examples(periods, names, measures, None) if kind == "history" else None

    batches: Batches
    if examples and hidden:
        network = Network.random((examples.inputs.shape[1], *hidden, OUTPUTS), options.activation or "relu", rng)
        network.layers[-1][-1] = CALM
        held = np.isin(examples.days, held_out)
        batches, check = Sequences(examples.only(~held), runs=2), Sequences(examples.only(held))
        steps, mean, scale = len(held) / 512, np.zeros(1, np.float32), np.ones(1, np.float32)

        def validate() -> float:
            return check.refresh(network) / max(float(held.mean()), 1e-9)
    else:
        if examples:
            labelled = examples.take(examples.weights > 0)
            inputs, states, days = (
                labelled.inputs_of(slice(None)),
                labelled.targets.round().astype(np.int8),
                labelled.days,
            )
        else:
            inputs, states, days = _plain_rows(recordings, table)
        held = np.isin(days, held_out)
        mean, spread = inputs.mean(axis=0), inputs.std(axis=0)
        scale = (spread > 1e-3) / np.maximum(spread, 1e-3)
        inputs = (inputs - mean) * scale
        network = Network.random((inputs.shape[1], *hidden, 1), options.activation or "relu", rng)
        batches = rows = Rows(inputs[~held], states[~held])
        steps = len(held) / 200

        def validate() -> float:
            outputs, truth = network(inputs[held]), states[held, None]
            return cross_entropy(truth, outputs)[0] if hidden else float(np.mean((outputs >= 0) != truth))

    optimiser, pocket = Optimiser(network, options.optimiser), Pocket()

    def epoch(share: float) -> float:
        if hidden:
            return optimiser.epoch(batches, share * (options.rate or RATES[options.optimiser]), rng)
        order = rng.permutation(len(rows.inputs))
        rate = options.rate or PERCEPTRON_RATE
        mistakes = perceptron_epoch(network.weights, rows.inputs[order], rows.states[order, 0], rate)
        return pocket.offer(network, rows) if table else mistakes

    epochs = options.epochs or max(
        EPOCHS, min(MIN_STEPS // math.ceil(steps), MAX_TABLE_EPOCHS if table else MAX_EPOCHS)
    )
    curve = fit(network, epoch, validate if len(held_out) else None, epochs, progress)
    if pocket.weights is not None:
        network.weights[:] = pocket.weights
        # The best line often comes within a few passes, which a summary of a thousand would skip.
        del curve.training[2 * int(np.argmin(curve.training)) + 10 :]
    # Fold the standardising into the first layer, so that the model takes its inputs as they come.
    first = network.layers[0]
    first[:-1] *= scale[:, None]
    first[-1] -= (mean[:, None] * first[:-1]).sum(axis=0)
    model = Model(network, names, (measures,), perceptron=not hidden)
    return Fitted(model, curve, [(model, held_out)] if len(held_out) else [])


def _plain_rows(recordings: Sequence[Recording], table: bool) -> tuple[Array, States, Days]:
    every = math.ceil(sum(int((part.states >= 0).sum()) for part in recordings) / MAX_PLAIN_ROWS)
    rows = Recording.join(part[np.flatnonzero(part.states >= 0)[::every]] for part in recordings)
    inputs = plain_matrix(rows.times, rows.volts, rows.amps)
    days = day_of(rows.times)
    if table or len(np.unique(days)) < 2:
        inputs[:, CLOCK] = 0  # the clock alone would explain a few rows, or the labels of one day
    return inputs, rows.states, days
