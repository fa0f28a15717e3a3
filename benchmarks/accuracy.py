"""Accuracy on random plants that no model was trained on: `python benchmarks/accuracy.py [PLANTS]`.

Each plant runs for 14 days. The first 4 may be learned from, and the other 10 are scored.
"""

import os
import sys

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from itertools import count, islice

import numpy as np

from pondpower.drivers.simulator.plant import START_S
from pondpower.drivers.simulator.readings import simulate
from pondpower.drivers.simulator.sites import random_plant
from pondpower.models.baselines.comparison import score_from, score_model
from pondpower.models.baselines.hysteresis import tune_hysteresis
from pondpower.models.modelfile import shipped_model
from pondpower.models.training.options import TrainingOptions
from pondpower.models.training.train import train

FIRST_SEED = 3_000_000_000  # past every seed that pretraining or rehearsal can draw

# The sensor, whether a house, the intervals in seconds, and the share of PLANTS to run.
FAMILIES = {
    "Ponds, 1 to 10 s": ("net", False, (1, 10), 1),
    "Ponds, 15 s to 5 min": ("net", False, (15, 300), 1),
    "Ponds, `load`": ("load", False, (1, 300), 0.25),
    "Ponds, `magnitude`": ("magnitude", False, (1, 300), 0.5),
    "Ponds, `discharge`": ("discharge", False, (1, 300), 0.5),
    "Houses, 5 s to 6 min": ("net", True, (1, 360), 0.5),
}


def scores(plant):
    recording = simulate(plant, 14)
    first = int(np.searchsorted(recording.times, START_S + 4 * 86400))
    if len(set(recording.states[:first].tolist())) < 2:
        return None  # it never switched, so there is nothing to learn from
    rule = tune_hysteresis(recording[:first], plant.measures)
    found = {"Tuned hysteresis": score_from(first, recording, rule.run(recording.volts, recording.amps))}
    if shipped_model().serves(plant.measures):
        found["No labels"] = score_model(shipped_model(), plant.measures, recording, first)
    trained = train(recording[:first], TrainingOptions(measures=plant.measures)).model
    return found | {"Trained": score_model(trained, plant.measures, recording, first)}


def main(plants):
    print("| Plants | Method | Wrong min/day | Median | False flips/day | Caught |\n|---|---|--:|--:|--:|--:|")
    for family, (measures, house, (fastest_s, slowest_s), share) in FAMILIES.items():
        everyone = (random_plant(seed, measures, house) for seed in count(FIRST_SEED))
        chosen = (plant for plant in everyone if fastest_s <= plant.interval_s <= slowest_s)
        results = list(islice(filter(None, map(scores, chosen)), max(int(plants * share), 1)))
        title = f"{family} ({len(results)})"
        for method in results[0]:
            wrong, false, caught = np.array([result[method][:3] for result in results]).T
            figures = f"{wrong.mean():.1f} | {np.median(wrong):.1f} | {false.mean():.2f} | {caught.mean():.0%}"
            print(f"| {title} | {method} | {figures} |", flush=True)
            title = ""


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 16)
