"""The one training loop, for every MLP."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ..mlp import Network
from ..modelfile import Model
from .days import Days

PATIENCE = 5  # epochs without a better validation loss
CURVE_POINTS = 40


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
    early_stopping: bool = True,
) -> Curve:
    """Call `epoch` with a falling share of the learning rate. Early stopping leaves the best weights."""
    curve, best = Curve([], [validate()] if validate else []), network.weights.copy()
    for done in range(1, epochs + 1):
        curve.training.append(epoch((1 + math.cos(math.pi * (done - 0.5) / epochs)) / 2))
        if validate:
            curve.validation.append(validate())
        if curve.best_epoch == done or not early_stopping:
            best[:] = network.weights
        progress(done / epochs)
        if early_stopping and done - curve.best_epoch >= max(PATIENCE, epochs // 3):
            break
    network.weights[:] = best
    return curve
