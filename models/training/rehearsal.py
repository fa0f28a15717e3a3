"""What fine-tuning goes over beside a site's own days, so that it forgets nothing that those days happen to lack."""

from dataclasses import replace
from functools import cache

import numpy as np

from ...drivers.reading import Measures
from ...drivers.simulator.plant import Plant
from ...drivers.simulator.readings import simulate
from ...drivers.simulator.sites import random_plant
from ..inputs.stream import Names
from ..modelfile import Model
from .examples import Examples
from .sequences import beliefs
from .simulated import cold_drill, examples_of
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
    parts, held = _plants(model.inputs, measures, model.site is not None)
    drills = []
    for _ in range(DRILLS):
        log = cold_drill(volts, model.site.step_watts if model.site else None, rng)
        drills.append(examples_of(log, model.inputs, measures, model.site))
    usual = Examples.join([*parts, *drills])
    return Examples.join([usual._replace(targets=beliefs(usual, model.network)), *held])


@cache  # a retrain tunes three times, and simulating these takes longer than a tuning does
def _plants(names: Names, measures: Measures, with_site: bool) -> tuple[list[Examples], list[Examples]]:
    """The usual ones, and the attended ones."""

    def examples(plant: Plant) -> Examples:
        log = simulate(replace(plant, interval_s=max(plant.interval_s, SHORTEST_INTERVAL_S)), DAYS)
        return examples_of(log, names, measures, learn_site([log], measures) if with_site else None).last(MAX_ROWS)

    attended = (
        replace(random_plant(seed, measures, "attended pond"), cloud_edge_s=60, ragged_clouds=0, holds_a_day=1.5)
        for seed in range(ATTENDED_PLANTS if measures == "net" else 0)
    )
    return [examples(random_plant(seed, measures)) for seed in range(PLANTS)], list(map(examples, attended))
