"""Accuracy on random plants that no model was trained on: `python benchmarks/accuracy.py [PLANTS]`.

Each plant runs for 14 days. The first 4 may be learned from, and the other 10 are scored. A cell holds the mean
and (median) wrong minutes a day, and the mean false flips a day.
"""

import os
import sys

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import count, islice

import numpy as np

from pondpower.drivers.errors import InputError
from pondpower.drivers.simulator.plant import START_S
from pondpower.drivers.simulator.readings import simulate
from pondpower.drivers.simulator.sites import random_plant
from pondpower.models.baselines.comparison import score_from, score_model
from pondpower.models.baselines.hysteresis import tune_hysteresis
from pondpower.models.hindsight import settle
from pondpower.models.modelfile import shipped_model
from pondpower.models.options import TrainingOptions
from pondpower.models.train import train

FIRST_SEED = 3_000_000_000  # past every seed that pretraining or rehearsal can draw

HOUSES = ("solar first", "backup", "hybrid", "off grid")

# The sensor, the kinds of site, the intervals in seconds, and the share of PLANTS to run.
FAMILIES = {
    "Ponds, 1 to 10 s": ("net", ("pond",), (1, 10), 1),
    "Ponds, 15 s to 5 min": ("net", ("pond",), (15, 300), 1),
    "Ponds, `load`": ("load", ("pond",), (1, 300), 0.25),
    "Ponds, `magnitude`": ("magnitude", ("pond",), (1, 300), 0.5),
    "Ponds, `discharge`": ("discharge", ("pond",), (1, 300), 0.5),
    "Houses, 5 s to 6 min": ("net", HOUSES, (1, 360), 1),
}
METHODS = ("Tuned hysteresis", "As shipped", "Hindsight", "Self-taught", "Labelled")


def scores(plant):
    """One for each of METHODS, or None where the method has no answer."""
    recording, measures = simulate(plant, 14), plant.measures
    first = int(np.searchsorted(recording.times, START_S + 4 * 86400))
    labelled = recording[:first]
    rule = tune_hysteresis(labelled, measures).run(recording.volts, recording.amps)
    later = np.concatenate([piece.states for piece in settle([recording], measures)])

    def trained(days):
        try:
            return score_model(train(days, TrainingOptions(measures=measures)).model, measures, recording, first)
        except InputError:  # hindsight was never sure of one of the states, so the shipped model stays
            return shipped

    shipped = score_model(shipped_model(), measures, recording, first)
    return (
        score_from(first, recording, rule),
        shipped if shipped_model().serves(measures) else None,
        score_from(first, recording, later),
        trained(replace(labelled, states=np.full(first, -1, np.int8))),
        trained(labelled),
    )


def family(measures, kinds, fastest_s, slowest_s):
    """Those that switch in their first days, so that there is something to learn from."""
    for seed in count(FIRST_SEED):
        plant = random_plant(seed, measures, kinds[seed % len(kinds)])
        if fastest_s <= plant.interval_s <= slowest_s and np.ptp(simulate(plant, 4).states):
            yield plant


def cell(results):
    if results[0] is None:
        return ""
    wrong, false = np.array([result[:2] for result in results]).T
    return f"{wrong.mean():.1f} ({np.median(wrong):.1f}) / {false.mean():.1f}"


def main(plants):
    print(f"| Plants | {' | '.join(METHODS)} |\n|---|{'--:|' * len(METHODS)}")
    with ProcessPoolExecutor() as pool:
        for name, (measures, kinds, intervals_s, share) in FAMILIES.items():
            chosen = list(islice(family(measures, kinds, *intervals_s), max(int(plants * share), 1)))
            cells = map(cell, zip(*pool.map(scores, chosen), strict=True))
            print(f"| {name} ({len(chosen)}) | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 8)
