"""The targets for self-teaching, through the real store and the job behind `retrain`.

    python benchmarks/self_teaching.py fortnight|answers|year|unsigned [PONDS [FIRST_SEED]]

Each random pond is replayed a day at a time. The model in use answers, the day is stored, and the daemon's job runs.
Every figure is in wrong minutes a day, against the simulator's true state.
"""

import os
import random
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

from pondpower.daemon.access import open_store
from pondpower.daemon.config import parse_config
from pondpower.daemon.labelling import answers, review
from pondpower.daemon.learning import job, model_history, registry
from pondpower.daemon.reports.imports import import_days
from pondpower.daemon.store import flips, timeline
from pondpower.drivers.durations import DAY_S
from pondpower.drivers.recording import Recording
from pondpower.drivers.simulator.plant import START_S
from pondpower.drivers.simulator.readings import simulate
from pondpower.drivers.simulator.sites import random_plant
from pondpower.drivers.wiring_check import impossible_rows
from pondpower.models.detector import Detector
from pondpower.models.evaluation import score
from pondpower.models.modelfile import shipped_model

FIRST_SEED = 9_000_000_000  # past every seed that training draws, or that the settings were chosen on
FORTNIGHT = 14
ANSWERS, MISTAKEN = 20, 4
NOTICED_S = 120  # the owner does not see a smaller error on the chart


class Site:
    """A store that is fed a day at a time."""

    def __init__(self, folder, pond, measures="net", automatic=True, first_day=0):
        self.folder, self.pond, self.measures = Path(folder), pond, measures
        tables = {"sensor": {"kind": "simulated", "measures": measures}, "learning": {"automatic": automatic}}
        self.config = parse_config({"data_dir": ".", **tables}, self.folder)
        self.said = np.full(len(pond), -1, np.int8)
        self._detector = Detector(shipped_model(), measures)
        self._day = first_day

    def run_to(self, last_day, step=1):
        while self._day < last_day:
            rows = slice(*np.searchsorted(self.pond.times, START_S + DAY_S * np.array([self._day, self._day + step])))
            part, self._day = self.pond[rows], self._day + step
            if (model := registry.in_use(self.folder)[0]).id != self._detector.model.id:
                self._detector = Detector(model, self.measures, self._detector.memory())
            if len(part):
                self.said[rows] = self._detector.run(part.times, part.volts, part.amps)[0]
                unlabelled = replace(part, states=np.full(len(part), -1, np.int8))
                import_days(self.folder, Path("pond"), iter([unlabelled]), self.measures)
            job.daemon_time_s = lambda _: START_S + self._day * DAY_S  # the simulated clock
            job.learn_by_itself(self.config)
        return self


def simulated(plant, days, first_day=0):
    """Without the wild readings that the sampler drops."""
    pond = simulate(plant, days, START_S + first_day * DAY_S)
    return pond[~impossible_rows(pond.volts, pond.amps)]


def wrong(pond, said, first_day, last_day):
    rows = slice(*np.searchsorted(pond.times, [START_S + first_day * DAY_S, START_S + last_day * DAY_S]))
    return score(pond.times[rows], pond.states[rows], said[rows]).wrong_min_a_day


def as_shipped(pond):
    return Detector(shipped_model(), "net").run(pond.times, pond.volts, pond.amps)[0]


def fortnight(seed):
    """Shipped | Self-taught | The history | Models promoted | Questions waiting"""
    pond = simulated(random_plant(seed, "net", "pond"), 2 * FORTNIGHT + 1)
    with tempfile.TemporaryDirectory() as folder:
        site = Site(folder, pond).run_to(2 * FORTNIGHT + 1)
        with open_store(site.folder) as db:
            later, waiting = timeline.corrected(db).at(pond.times), review.count_waiting(db)
        figures = [wrong(pond, said, FORTNIGHT, 2 * FORTNIGHT) for said in (as_shipped(pond), site.said, later)]
        return *figures, len(model_history.read_history(site.folder).promoted), waiting


def true_verdict(pond, flip):
    switches = np.flatnonzero(np.diff(pond.states)) + 1
    if (np.abs(pond.times[switches[pond.states[switches] == flip.state]] - flip.time_s) <= NOTICED_S).any():
        return "right"
    return "already" if pond.states[np.searchsorted(pond.times, flip.time_s)] == flip.state else "wrong"


def with_answers(seed):
    """No answers | One in five mistaken | Difference"""
    pond, rng, figures = simulated(random_plant(seed, "net", "pond"), 2 * FORTNIGHT), random.Random(seed), []
    for count in (0, ANSWERS):
        with tempfile.TemporaryDirectory() as folder:
            site = Site(folder, pond, automatic=False).run_to(FORTNIGHT, step=FORTNIGHT)
            with open_store(site.folder) as db:
                found = flips.between(db)
                for turn, flip in enumerate(rng.sample(found, min(count, len(found)))):
                    verdict = true_verdict(pond, flip)
                    if turn % (ANSWERS // MISTAKEN) == 0:
                        verdict = rng.choice([other for other in ("right", "wrong", "already") if other != verdict])
                    answers.answer_flip(db, "web", flip.id, verdict, literal=True)
            job.retrain(site.config)
            figures.append(wrong(pond, site.run_to(2 * FORTNIGHT, step=FORTNIGHT).said, FORTNIGHT, 2 * FORTNIGHT))
    return *figures, figures[1] - figures[0]


def year(seed):
    """Shipped | Self-taught | Months that were worse | The worst of them, by | Models promoted"""
    plant = random_plant(seed, "net", "pond")
    plant, parts = replace(plant, interval_s=max(plant.interval_s, 10)), []
    for month in range(12):  # from June
        now = replace(plant, daylight_h=12 + 4 * np.cos(month * np.pi / 6))
        if 5 <= month < 9:  # the pump is turned down, so the panel and the battery are larger beside it
            ratios = {name: getattr(now, name) * 2 for name in ("panel_ratio", "capacity_h", "max_charge_ratio")}
            now = replace(now, pump_watts=now.pump_watts / 2, sag=now.sag / 2, slow_sag=now.slow_sag / 2, **ratios)
        if month >= 10:
            now = replace(now, capacity_h=now.capacity_h * 1.6, sag=now.sag * 0.6, slow_sag=now.slow_sag * 0.6)
        parts.append(simulated(now, 30, 30 * month - 360))
    pond = Recording.join(parts)
    with tempfile.TemporaryDirectory() as folder:
        site = Site(folder, pond, first_day=-360).run_to(0)
        promoted = len(model_history.read_history(site.folder).promoted)
    months = np.array(
        [[wrong(pond, said, day, day + 30) for day in range(-360, 0, 30)] for said in (as_shipped(pond), site.said)]
    )
    print(np.round(months, 1), file=sys.stderr)
    worse = (months[1] - months[0]).round(1)
    return *months.mean(axis=1), int((worse > 0).sum()), max(worse.max(), 0), promoted


def unsigned(seed):
    """Hours until it answers | Days 4 to 7"""
    measures = ("magnitude", "discharge")[seed % 2]
    pond = simulated(random_plant(seed, measures, "pond"), 7)
    with tempfile.TemporaryDirectory() as folder:
        said = Site(folder, pond, measures).run_to(3, step=0.25).run_to(7).said
    return (pond.times[np.argmax(said >= 0) - 1] - START_S) / 3600, wrong(pond, said, 3, 7)


def main(name, ponds=20, first_seed=FIRST_SEED):
    run = {"fortnight": fortnight, "answers": with_answers, "year": year, "unsigned": unsigned}[name]
    print(f"Pond | {run.__doc__}")
    rows, seeds = [], range(int(first_seed), int(first_seed) + int(ponds))
    with ProcessPoolExecutor() as pool:
        for seed, row in zip(seeds, pool.map(run, seeds), strict=True):
            rows.append(row)
            print(seed - seeds[0], *(f"{figure:.1f}" for figure in row), sep=" | ", flush=True)
    for how in (np.mean, np.median, np.max):
        print(how.__name__, *(f"{figure:.1f}" for figure in how(rows, axis=0)), sep=" | ")


if __name__ == "__main__":
    np.set_printoptions(linewidth=120, suppress=True)
    main(*sys.argv[1:])
