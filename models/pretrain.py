"""Rebuild the shipped weights from the simulator alone: `python -m pondpower.models.pretrain`."""

from collections.abc import Callable
from itertools import count

import numpy as np

from ..drivers.reading import Measures
from .belief import CALM, OUTPUTS
from .curriculum import plant_examples, without_clock
from .features import CLOCK, WIDTHS
from .fitting import Descent, fit
from .mlp import Network
from .modelfile import Model, save_model, starting_model, starting_path
from .sequences import Examples, Sequences

PLANTS: dict[Measures, int] = {"net": 3600, "magnitude": 700, "discharge": 700}
HIDDEN = (96, 48, 32)
EPOCHS = 16
RATE = 0.003
DECAY = 0.04


def simulated_examples(measures: Measures, plants: int) -> Examples:
    """A load shunt is easy, so the model that serves both gives it one plant in twelve."""
    kinds: list[Measures] = ["load" if measures == "net" and seed % 12 == 0 else measures for seed in range(plants)]
    return Examples.join(part for seed, kind in enumerate(kinds) for part in plant_examples(seed, kind))


def pretrain(measures: Measures, plants: int, epochs: int, report: Callable[[str], object]) -> Model:
    """The models for unsigned sensors start from the one for signed ones."""
    report(f"{measures}: simulating {plants} plants")
    course = Sequences(without_clock(simulated_examples(measures, plants)), runs=24, blur=True)
    rng = np.random.default_rng(0)
    if measures == "net":
        network = Network.random((WIDTHS["history"], *HIDDEN, OUTPUTS), "relu", rng)
        network.layers[0][:-1][CLOCK], network.layers[-1][-1] = 0, CALM
    else:
        network = starting_model("net").network
    descent, done = Descent(network, decay=DECAY), count(1)
    curve = fit(
        network,
        lambda share: descent.epoch(course, share * RATE, rng),
        None,
        epochs,
        lambda _: report(f"{measures}: epoch {next(done)} of {epochs}"),
    )
    info = {"trained": "on simulated plants", "plants": plants, "curves": curve.summary()}
    return Model(network, measures=("net", "load") if measures == "net" else (measures,), info=info)


if __name__ == "__main__":
    for kind, number in PLANTS.items():
        save_model(pretrain(kind, number, EPOCHS, print), starting_path(kind))
