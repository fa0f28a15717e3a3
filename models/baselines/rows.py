"""What a plain model learns from: labelled rows, in any order. Also the perceptron, which has a rule of its own."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...drivers.files.options import MAX_TABLE_ROWS
from ...drivers.recording import Floats, Recording
from ..inputs.past import BlockPast
from ..inputs.stream import BLOCK_ROWS, plain_inputs
from ..mlp import ACTIVATIONS, Array, Network
from ..training.optimisers import Batch

CLOCK = slice(2, None)  # of the plain inputs, those that give the time of day


def is_table(*parts: Recording) -> bool:
    """Whether the rows have no times, or are too few to be a log. Either way they have no history to learn from."""
    return not all(part.timed for part in parts) or sum(map(len, parts)) <= MAX_TABLE_ROWS


def plain_matrix(times: Floats, volts: Floats, amps: Floats) -> Array:
    """A plain model's inputs, with a row for each reading."""
    return np.column_stack(plain_inputs(BlockPast(), times, volts, amps)).astype(np.float32)


def plain_blocks(times: Floats, volts: Floats, amps: Floats) -> Iterator[tuple[slice, Array]]:
    """As `InputStream.blocks`, without the history that it tracks even for a plain model."""
    for start in range(0, len(times), BLOCK_ROWS):
        rows = slice(start, min(start + BLOCK_ROWS, len(times)))
        yield rows, plain_matrix(times[rows], volts[rows], amps[rows])


class Rows:
    def __init__(self, inputs: Array, states: Array, batch_rows: int = 200) -> None:
        self.inputs, self.states, self._batch_rows = inputs, states.astype(inputs.dtype)[:, None], batch_rows

    def batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        order = rng.permutation(len(self.states))
        inputs, states = self.inputs.take(order, axis=0), self.states.take(order, axis=0)
        for first in range(0, len(order), self._batch_rows):
            rows = slice(first, first + self._batch_rows)
            yield Batch(inputs[rows], partial(cross_entropy, states[rows]))


class Pocket:
    """A perceptron's best weights so far. Where no line fits it never settles, and its last weights may be poor."""

    def __init__(self) -> None:
        self.weights: Array | None = None
        self._mistakes = np.inf

    def offer(self, perceptron: Network, rows: Rows) -> float:
        """Returns the least share of mistakes so far."""
        if (mistakes := float(np.mean((perceptron(rows.inputs) >= 0) != rows.states))) <= self._mistakes:
            self.weights, self._mistakes = perceptron.weights.copy(), mistakes
        return self._mistakes


def cross_entropy(states: Array, log_odds: Array) -> tuple[float, Array]:
    """The mean loss, and its slope at each output."""
    errors = ACTIVATIONS["sigmoid"][0](log_odds, np.empty_like(log_odds))
    errors -= states
    loss = -float(np.log(np.maximum(1 - np.abs(errors), 1e-7)).sum())
    errors /= len(errors)
    return loss / len(errors), errors


def perceptron_epoch(weights: Array, inputs: Array, states: Array, rate: float) -> float:
    """One pass of `w += rate * (label - prediction) * x`, in place, the bias last. Returns the share of mistakes."""
    mistakes = 0
    for row, state in zip(np.column_stack([inputs, np.ones(len(inputs), inputs.dtype)]), states.tolist(), strict=True):
        if error := state - int(row.dot(weights) >= 0):
            weights += rate * error * row
            mistakes += 1
    return mistakes / len(states)
