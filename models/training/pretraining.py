"""The shipped models: how many simulated plants each learns from, and how."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...drivers.reading import UNSIGNED, Measures
from ..belief import CALM, OUTPUTS
from ..inputs.choice import hindsight_inputs, live_inputs
from ..inputs.stream import Names
from ..mlp import Network
from ..modelfile import Model, Purpose, pretrained_path, save_model
from .examples import Examples
from .fitting import Curve, fit
from .optimisers import Muon, RoundRobin
from .sequences import RUN_ROWS, Sequences, shift_sizes
from .simulated import plant_examples

Report = Callable[[str], object]

# The sensors that plants are given in turn. A load shunt is easy, so few have one.
SIGNED: tuple[Measures, ...] = tuple("net" if turn else "load" for turn in range(25))
SHARD_PLANTS = 500  # the examples stay in shards, since joining them all would double the memory
RUNS = 16
PASSES = 6
STAGES = 40  # each with its own learning rate
RATE, UNSIGNED_RATE = 0.004, 0.002
DECAY = 0.04


class Recipe(NamedTuple):
    purpose: Purpose
    inputs: Callable[[], Names]
    hidden: tuple[int, ...]
    threshold: float
    plants: int
    unsigned_plants: int


RECIPES = (
    Recipe("live", live_inputs, (96, 64, 48), 0.7, plants=14_000, unsigned_plants=2500),
    Recipe("hindsight", hindsight_inputs, (128, 64, 32), 0.85, plants=9000, unsigned_plants=2000),
)


def rebuild(recipe: Recipe, folder: Path, share: float, report: Report) -> list[Path]:
    """The model for signed sensors, and then the one for unsigned sensors, which starts from it."""
    rng, names = np.random.default_rng(0), recipe.inputs()
    network = Network.random((len(names), *recipe.hidden, OUTPUTS), "relu", rng)
    network.layers[-1][-1] = CALM
    paths = []
    for sensors, usual_plants, rate in (SIGNED, recipe.plants, RATE), (UNSIGNED, recipe.unsigned_plants, UNSIGNED_RATE):
        path, plants = folder / pretrained_path(recipe.purpose, sensors[0]).name, math.ceil(share * usual_plants)
        report(f"{path.name}: simulating {plants} plants, and then training on them")
        curve = _train(network, _shards(plants, names, sensors, recipe.purpose), rate, rng)
        info = {"trained": "on simulated plants", "plants": plants, "curves": curve.summary()}
        served = tuple(dict.fromkeys(reversed(sensors)))
        save_model(Model(network, names, served, threshold=recipe.threshold, info=info), path)
        paths.append(path)
    return paths


def _shards(plants: int, names: Names, sensors: Sequence[Measures], purpose: Purpose) -> list[Sequences]:
    shards = []
    for seeds in np.array_split(np.arange(plants), math.ceil(plants / SHARD_PLANTS)):
        parts = (part for seed in seeds.tolist() for part in plant_examples(seed, names, sensors[seed % len(sensors)]))
        shards.append(Sequences(Examples.join(parts), RUNS, shift_sizes(names), both_ways=purpose == "hindsight"))
    return shards


def _train(network: Network, shards: list[Sequences], rate: float, rng: np.random.Generator) -> Curve:
    optimiser = Muon(network, decay=DECAY)
    batches = RoundRobin(shards, math.ceil(PASSES * shards[0].examples.size / (RUNS * RUN_ROWS * STAGES)))
    return fit(network, lambda share: optimiser.epoch(batches, share * rate, rng), None, STAGES, lambda share: None)
