"""A scripted owner gives 20 answers about a fortnight on a random pond; the next fortnight is scored.

python benchmarks/review_queue.py [PONDS [FIRST_SEED]]
"""

import os
import random
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

from pondpower.daemon.access import open_store
from pondpower.daemon.config import parse_config
from pondpower.daemon.labelling import questions, review
from pondpower.daemon.learning import registry
from pondpower.daemon.learning.dataset import read_dataset
from pondpower.daemon.learning.promotion import retrain
from pondpower.daemon.reports.imports import import_days
from pondpower.daemon.store import flips
from pondpower.drivers.errors import InputError
from pondpower.drivers.files.reader import stream_recording
from pondpower.drivers.reading import State
from pondpower.drivers.simulator.plant import START_S
from pondpower.drivers.simulator.readings import simulate
from pondpower.drivers.simulator.sites import random_plant
from pondpower.models.detector import Detector
from pondpower.models.evaluation import score
from pondpower.models.modelfile import shipped_model
from pondpower.models.options import TrainingOptions
from pondpower.models.train import train

ANSWERS = 20
DAYS = 14
NOTICED_S = 60  # the owner does not see a smaller error on the chart
COLUMNS = ("no labels", "random flips", "queue", "queue, by `retrain`", "four days")


def reply(pond, question):
    """What an owner who knows the truth would choose, and the rough time that goes with `moved`."""
    time_s = question.at_s
    switches = np.flatnonzero(np.diff(pond.states)) + 1
    now = State(pond.states[min(np.searchsorted(pond.times, time_s), len(pond) - 1)])
    if question.kind == "flip":
        switches = switches[pond.states[switches] == question.state]
    nearest = min(switches, key=lambda row: abs(pond.times[row] - time_s), default=None)
    off_s = np.inf if nearest is None else abs(pond.times[nearest] - time_s)
    if question.kind != "flip":
        return (f"to-{State(pond.states[nearest]).word}" if off_s < 1 else now.word), None
    if off_s <= NOTICED_S:
        return "right", None
    between = (pond.times - time_s) * (pond.times - pond.times[nearest or 0]) < 0
    if off_s < 3600 and (pond.states[between] == now).all():
        return "moved", str(round(pond.times[nearest] / 300) * 300)
    return ("already" if now == question.state else "wrong"), None


def taught(pond, folder, from_queue):
    """The model from `train` on the stored answers, and the one that `retrain` leaves in use."""
    columns = np.column_stack([pond.times, pond.volts, pond.amps])
    np.savetxt(folder / "log.csv", columns, "%.3f", ",", header="timestamp,voltage,current", comments="")
    import_days(folder, folder / "log.csv", stream_recording(folder / "log.csv"), "net")
    with open_store(folder) as db:
        shuffled = random.Random(0).sample(found := flips.between(db), len(found))
        for turn in range(ANSWERS):
            asked = review.queue(db, folder, 1) if from_queue else map(review.about_flip, shuffled[turn : turn + 1])
            for question in asked:
                choice, when = reply(pond, question)
                questions.answer(db, "web", question.kind, question.about, choice, pond.times[-1], when)
        model = trained(read_dataset(db))
    if from_queue:
        retrain(parse_config({"data_dir": ".", "sensor": {"kind": "simulated", "measures": "net"}}, folder))
    return model, registry.in_use(folder)[0]


def trained(dataset):
    with suppress(InputError):
        return train(dataset, TrainingOptions(measures="net")).model
    return shipped_model()


def wrong_minutes(seed):
    whole = simulate(random_plant(seed, kind="pond"), 2 * DAYS)
    later = whole.times >= START_S + DAYS * 86400
    models = [shipped_model()]
    for from_queue in (False, True):
        with tempfile.TemporaryDirectory() as name:
            models += taught(whole[~later], Path(name), from_queue)[: 1 + from_queue]
    models.append(trained(whole[whole.times < START_S + 4 * 86400]))
    said = [Detector(model).run(whole.times, whole.volts, whole.amps)[0] for model in models]
    return [score(whole.times[later], whole.states[later], states[later]).wrong_min_a_day for states in said]


if __name__ == "__main__":
    ponds, first = (int(word) for word in [*sys.argv[1:], *["20", "900000"][len(sys.argv) - 1 :]])
    print(f"{'wrong min/day':14}", *(f"{name:>20}" for name in COLUMNS))
    table = []
    for seed in range(first, first + ponds):
        table.append(wrong_minutes(seed))
        print(f"{seed:<14}", *(f"{value:20.2f}" for value in table[-1]), flush=True)
    for name, how in (("mean", np.mean), ("median", np.median)):
        print(f"{name:14}", *(f"{value:20.2f}" for value in how(table, axis=0)))
