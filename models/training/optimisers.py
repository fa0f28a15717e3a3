"""Gradient descent on batches of examples."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat
from typing import NamedTuple, Protocol

import numpy as np

from ...drivers.errors import InputError
from ..mlp import Array, Network
from ..options import Method

MAX_GRADIENT = 1.0  # in length: one misread switch can be blamed for hours of rows


class Batch(NamedTuple):
    inputs: Array
    loss: Callable[[Array], tuple[float, Array]]  # from the outputs: the loss, and its slope at each of them


class Batches(Protocol):
    def batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        """One pass over the examples, shuffled."""


class RoundRobin:
    """A batch from each of several sets of examples in turn, `rounds` times. Each set goes on where it left off."""

    def __init__(self, sets: Sequence[Batches], rounds: int) -> None:
        self._sets, self._rounds = sets, rounds
        self._endless: list[Iterator[Batch]] = []

    def batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        self._endless = self._endless or [chain.from_iterable(map(each.batches, repeat(rng))) for each in self._sets]
        for _ in range(self._rounds):
            yield from map(next, self._endless)


class Optimiser:
    """Gradient descent. Adam is RMSprop with momentum; SGD has the momentum alone."""

    def __init__(self, network: Network, method: Method = "adam", decay: float = 0.0) -> None:
        self.network, self._method, self._decay = network, method, decay
        self._gradient = network.with_weights(np.zeros_like(network.weights))
        self._mean, self._square = np.zeros_like(network.weights), np.zeros_like(network.weights)
        self._steps = 0

    def epoch(self, batches: Batches, rate: float, rng: np.random.Generator) -> float:
        """One pass, changing the network in place. Returns the mean loss along the way."""
        losses = []
        with np.errstate(all="ignore"):
            for inputs, loss_of in batches.batches(rng):
                values = self.network.forward(inputs)
                loss, slopes = loss_of(values[-1])
                self.network.backward(values, slopes, self._gradient)
                self._step(self._gradient.weights, rate)
                losses.append(loss)
        if not np.isfinite(self.network.weights).all():
            raise InputError("training diverged: try a lower --rate")
        return sum(losses) / len(losses)

    def _step(self, gradient: Array, rate: float) -> None:
        self._steps += 1
        length = math.sqrt(gradient.dot(gradient))
        if length > MAX_GRADIENT:
            gradient *= MAX_GRADIENT / length
        if self._decay:
            self.network.weights *= 1 - rate * self._decay
        step = gradient
        if self._method != "rmsprop":
            step = self._mean
            step *= 0.9
            step += gradient
        if self._method == "adam":
            rate *= 0.1 / (1 - 0.9**self._steps)
        if self._method != "sgd":
            self._square *= 0.999
            self._square += gradient * gradient
            step = step / np.sqrt(self._square + 1e-13)
            rate *= math.sqrt((1 - 0.999**self._steps) / 0.001)
        self.network.weights -= rate * step


class Muon(Optimiser):
    """Adam for the biases and the last layer. The other layers step along their momentum made orthogonal, so that
    what is rare in the examples is learned as fast as what is common.
    """

    def _step(self, gradient: Array, rate: float) -> None:
        hidden = [layer[:-1] for layer in self.network.layers[:-1]]
        before = [layer * (1 - rate * self._decay) for layer in hidden]
        super()._step(gradient, rate)
        for layer, old, momentum in zip(hidden, before, self.network.with_weights(self._mean).layers, strict=False):
            layer[:] = old - rate * 0.2 * math.sqrt(max(layer.shape)) * _orthogonal(momentum[:-1])


def _orthogonal(matrix: Array) -> Array:
    """With every singular value near 1, by five Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / np.float32(np.linalg.norm(matrix) + 1e-12)
    for _ in range(5):
        square = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * square @ square - 4.775 * square) @ matrix
    return matrix
