"""What fine-tuning goes over beside a site's own days, so that it forgets nothing that those days happen to lack."""

from dataclasses import replace

import numpy as np

from ...drivers.simulator.plant import DAY_S, START_S, Plant
from ...drivers.simulator.readings import simulate
from ...drivers.simulator.sites import random_plant
from ..modelfile import Model
from .examples import Examples
from .sequences import beliefs
from .simulated import drill, examples_of
from .site import learn_site

PLANTS, ATTENDED_PLANTS, DRILLS = 36, 24, 20
DAYS = 4
SHORTEST_INTERVAL_S = 10  # faster readings would take longer, and show little more
MAX_ROWS = 1000  # from one plant


def rehearsal_examples(model: Model, volts: float) -> Examples:
    """Other plants, and drills at this site's voltage. They are the same for every seed of training.

    On most, the model is only to go on answering as it did. A hand on the switch is what it forgets first, since a
    site's own days all speak against one, so there it is given the truth.
    """
    rng, measures = np.random.default_rng(0), model.measures[0]
    parts = [_plant_examples(random_plant(seed, measures), model) for seed in range(PLANTS)]
    for _ in range(DRILLS):
        watts = model.site.step_watts if model.site else 30 * 20 ** rng.random()
        log = drill(START_S + rng.uniform(0, DAY_S), volts, watts, rng)
        parts.append(examples_of(log, model.inputs, measures, model.site))
    usual = Examples.join(parts)
    attended = (
        replace(random_plant(seed, measures, "attended pond"), cloud_edge_s=60, ragged_clouds=0, holds_a_day=1.5)
        for seed in range(ATTENDED_PLANTS if measures == "net" else 0)
    )
    held = [_plant_examples(plant, model) for plant in attended]
    return Examples.join([usual._replace(targets=beliefs(usual, model.network)), *held])


def _plant_examples(plant: Plant, model: Model) -> Examples:
    log = simulate(replace(plant, interval_s=max(plant.interval_s, SHORTEST_INTERVAL_S)), DAYS)
    site = model.site and learn_site([log], plant.measures)
    return examples_of(log, model.inputs, plant.measures, site).last(MAX_ROWS)
