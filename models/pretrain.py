"""Rebuild the shipped weights from the simulator alone: `python -m pondpower.models.pretrain`."""

import math
from collections.abc import Callable

import numpy as np

from ..drivers.reading import Measures
from .belief import CALM, OUTPUTS
from .curriculum import plant_examples
from .features import CLOCK, WIDTHS
from .fitting import Descent
from .mlp import Network
from .sequences import Examples, Sequences

HIDDEN = (64, 32)
RATE = 0.003
DECAY = 0.02


def simulated_examples(measures: Measures, plants: int) -> Examples:
    """A load shunt is easy, so the model that serves both gives it one plant in twelve."""
    kinds: list[Measures] = ["load" if measures == "net" and seed % 12 == 0 else measures for seed in range(plants)]
    return Examples.join(part for seed, kind in enumerate(kinds) for part in plant_examples(seed, kind))


def pretrain(examples: Examples, epochs: int, report: Callable[[str], object] = print) -> Network:
    rng = np.random.default_rng(0)
    network = Network.random((WIDTHS["history"], *HIDDEN, OUTPUTS), "relu", rng)
    network.layers[-1][-1] = CALM
    # A wall clock means nothing until there is a site, so these weights wait at zero for fine-tuning.
    network.layers[0][:-1][CLOCK] = examples.inputs[:, CLOCK] = 0
    course, descent = Sequences(examples, runs=16), Descent(network, decay=DECAY)
    for epoch in range(epochs):
        loss = descent.epoch(course, RATE * (1 + math.cos(math.pi * (epoch + 0.5) / epochs)) / 2, rng)
        report(f"epoch {epoch + 1} of {epochs}: loss {loss:.4f}")
    return network
