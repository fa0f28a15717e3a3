"""What fine-tuning goes over beside a site's own days, so that it forgets nothing that those days happen to lack."""

from dataclasses import replace

import numpy as np

from ...drivers.simulator.plant import DAY_S, START_S
from ...drivers.simulator.readings import simulate
from ...drivers.simulator.sites import random_plant
from ..modelfile import Model
from .examples import Examples
from .simulated import drill, examples_of
from .site import learn_site

PLANTS, ATTENDED_PLANTS, DRILLS = 48, 8, 20
DAYS = 4
SHORTEST_INTERVAL_S = 10  # faster readings would take longer, and show little more
MAX_ROWS = 1000  # from one plant


def rehearsal_examples(model: Model, volts: float) -> Examples:
    """Other plants, and drills at this site's voltage. They are the same for every seed of training."""
    rng, measures, parts = np.random.default_rng(0), model.measures[0], []
    for seed in range(PLANTS):
        plant = random_plant(seed, measures, "attended pond" if seed < ATTENDED_PLANTS else None)
        log = simulate(replace(plant, interval_s=max(plant.interval_s, SHORTEST_INTERVAL_S)), DAYS)
        site = model.site and learn_site([log], measures)
        parts.append(examples_of(log, model.inputs, measures, site).last(MAX_ROWS))
    for _ in range(DRILLS):
        watts = model.site.step_watts if model.site else 30 * 20 ** rng.random()
        log = drill(START_S + rng.uniform(0, DAY_S), volts, watts, rng)
        parts.append(examples_of(log, model.inputs, measures, model.site))
    return Examples.join(parts)
