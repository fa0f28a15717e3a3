"""The one training loop, for every MLP, and its optimisers."""

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple, Protocol

import numpy as np

from ..drivers.errors import InputError
from .days import Days
from .mlp import Array, Network
from .modelfile import Model
from .training_options import Optimiser

PATIENCE = 5  # epochs without a better validation loss
CURVE_POINTS = 40
MAX_GRADIENT = 1.0  # in length: one misread switch can be blamed for hours of rows


class Batch(NamedTuple):
    inputs: Array
    loss: Callable[[Array], tuple[float, Array]]  # from the outputs: the loss, and its slope at each of them


class Course(Protocol):
    def batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        """One pass over the examples, shuffled."""


class Descent:
    """Gradient descent. Adam is RMSprop with momentum; SGD has the momentum alone."""

    def __init__(self, network: Network, optimiser: Optimiser = "adam", decay: float = 0.0) -> None:
        self.network, self._optimiser, self._decay = network, optimiser, decay
        self._gradient = network.with_weights(np.zeros_like(network.weights))
        self._mean, self._square = np.zeros_like(network.weights), np.zeros_like(network.weights)
        self._steps = 0

    def epoch(self, course: Course, rate: float, rng: np.random.Generator) -> float:
        """One pass, changing the network in place. Returns the mean loss along the way."""
        losses = []
        with np.errstate(all="ignore"):
            for inputs, loss_of in course.batches(rng):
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
        if self._optimiser != "rmsprop":
            step = self._mean
            step *= 0.9
            step += gradient
        if self._optimiser == "adam":
            rate *= 0.1 / (1 - 0.9**self._steps)
        if self._optimiser != "sgd":
            self._square *= 0.999
            self._square += gradient * gradient
            step = step / np.sqrt(self._square + 1e-13)
            rate *= math.sqrt((1 - 0.999**self._steps) / 0.001)
        self.network.weights -= rate * step


class Curve(NamedTuple):
    """Each epoch's loss. The validation losses are empty if no day could be held out, and begin before epoch 1."""

    training: list[float]
    validation: list[float]

    @staticmethod
    def mean(curves: Sequence["Curve"]) -> "Curve":
        """As far as the shortest of them goes."""
        return Curve._make([fmean(losses) for losses in zip(*kind, strict=False)] for kind in zip(*curves, strict=True))

    def summary(self) -> dict[str, object]:
        """Small enough for a model's file: the losses of every so many epochs."""
        every = len(self.training) // CURVE_POINTS + 1
        return {
            "every": every,
            "training": [round(loss, 5) for loss in self.training[every - 1 :: every]],
            "validation": [round(loss, 5) for loss in self.validation[::every]],
        }

    @property
    def best_epoch(self) -> int:
        return int(np.argmin(self.validation)) if self.validation else len(self.training)

    @property
    def overfits(self) -> bool:
        """Whether the held-out days got clearly worse while the others went on improving."""
        best = self.best_epoch
        return (
            best < len(self.training)
            and self.validation[-1] > 1.25 * self.validation[best] + 0.01
            and self.training[-1] < self.training[max(best - 1, 0)]
        )


class Fitted(NamedTuple):
    model: Model
    curve: Curve
    checks: list[tuple[Model, Days]]  # models like it, each with the days that it did not learn from


def fit(
    network: Network,
    epoch: Callable[[float], float],
    validate: Callable[[], float] | None,
    epochs: int,
    progress: Callable[[float], object],
) -> Curve:
    """Call `epoch` with a falling share of the learning rate. Stop early, and leave the best weights in `network`."""
    curve, best = Curve([], [validate()] if validate else []), network.weights.copy()
    for done in range(1, epochs + 1):
        curve.training.append(epoch((1 + math.cos(math.pi * (done - 0.5) / epochs)) / 2))
        if validate:
            curve.validation.append(validate())
        if curve.best_epoch == done:
            best[:] = network.weights
        progress(done / epochs)
        if done - curve.best_epoch >= max(PATIENCE, epochs // 3):
            break
    network.weights[:] = best
    return curve
