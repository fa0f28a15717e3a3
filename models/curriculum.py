"""Simulated examples: what the shipped models learn from, and what fine-tuning rehearses so as not to forget."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..drivers.plant import START_S, Plant, random_plant, simulate
from ..drivers.reading import Measures
from ..drivers.recording import Recording
from .features import DAY_S, Site
from .sequences import Examples, thin
from .site import learn_site


def plant_examples(seed: int, measures: Measures, days: float = 5) -> Iterator[Examples]:
    """Some days of a random plant, from a cold start at any hour, and then some drills."""
    rng = np.random.default_rng([seed, 5])
    plant = random_plant(seed, measures)
    site = None
    if rng.random() < (0.5 if measures in ("net", "load") else 0.9):
        site = learn_site([simulate(_earlier(plant, rng), rng.uniform(2.5, 5), START_S - 10 * DAY_S)], measures)
    recording = simulate(plant, days, START_S + rng.uniform(0, DAY_S))
    yield from thin(recording, measures, site)
    yield from drills(recording, plant.pump_watts, measures, site, rng)


def drills(
    history: Recording, pump_watts: float, measures: Measures, site: Site | None, rng: np.random.Generator
) -> Iterator[Examples]:
    """Someone tries it out: idle and drain by turns, at any voltage and pace, after `history` and with none."""
    volts = float(np.median(history.volts))
    drill = _drill(history.times[-1], volts, pump_watts, rng)
    unlabelled = replace(history, states=np.full(len(history), -1, np.int8))[-30000:]
    warm = Examples.join(thin(Recording.join([unlabelled, drill]), measures, site))
    first = np.argmax(warm.states >= 0)
    warm.starts[first] = True
    yield Examples(*(column[first:] for column in warm))  # type: ignore[arg-type]
    for _ in range(2):
        if site is None:
            volts, pump_watts = rng.choice([12.5, 26, 26, 52]), float(np.exp(rng.uniform(np.log(45), np.log(700))))
        yield from thin(_drill(START_S, volts, pump_watts, rng), measures, site)


def _drill(after_s: float, volts: float, pump_watts: float, rng: np.random.Generator) -> Recording:
    lengths = np.exp(rng.uniform(np.log(3), np.log(rng.choice([30, 300])), 5)).astype(np.intp)
    states = np.repeat((np.arange(5) + rng.integers(2)) % 2, lengths)
    times = after_s + np.arange(1, len(states) + 1) * rng.choice([0.001, 1, 1, 1, 2, 5, 10, 60])
    volts *= rng.uniform(0.88, 1.14)
    sag = rng.choice([0, rng.uniform(0, 0.03), rng.uniform(0, 0.03), rng.uniform(-0.1, 0.12)])
    noise = rng.choice([0, rng.uniform(0, 0.06)]) * rng.standard_normal((2, len(states)))
    amps = rng.choice([0, rng.uniform(-0.2, 0.2)]) - states * pump_watts * rng.uniform(0.8, 1.25) / volts
    return Recording(times, volts * (1 - sag * states) + noise[0] / 5, amps + noise[1], states.astype(np.int8))


def _earlier(plant: Plant, rng: np.random.Generator) -> Plant:
    """The plant when it was labelled. Now and then the pump or the switch's setting has changed since."""
    if rng.random() < 0.06:
        return replace(plant, pump_watts=plant.pump_watts * rng.choice([0.5, 0.7, 1.4, 2]))
    if rng.random() < 0.06:
        return replace(plant, on_charge=rng.uniform(plant.off_charge + 0.2, 0.92))
    return plant
