"""Simulated examples: what the shipped models learn from, and what fine-tuning rehearses so as not to forget."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from msgspec import structs

from ..drivers.plant import START_S, random_plant, simulate
from ..drivers.reading import Measures
from ..drivers.recording import Recording
from .features import CLOCK, DAY_S, USUAL_PUMP_WATTS, Site
from .sequences import Examples, thin
from .site import learn_site

MAX_ROWS = 4000  # from one stretch, or a few restless plants would outweigh the rest


def plant_examples(seed: int, measures: Measures, days: float = 4) -> Iterator[Examples]:
    """A random plant from a cold start at any hour; as long again, knowing the first days' switches; and drills."""
    rng = np.random.default_rng([seed, 5])
    plant = random_plant(seed, measures)
    if rng.random() < 0.4:  # switches at odd moments are rare, and would be learned poorly at their true rate
        plant = replace(plant, overrides_a_day=plant.overrides_a_day + (3 if plant.interval_s <= 5 else 0.7))
    whole = simulate(plant, 2 * days, START_S + rng.uniform(0, DAY_S))
    if rng.random() < 0.25:  # the logger was off for hours
        start_s = rng.choice(whole.times)
        whole = whole[(whole.times < start_s) | (whole.times > start_s + rng.uniform(0.1, 1) * DAY_S)]
    half = len(whole) // 2
    site = _outdated(learn_site([whole[:half]], measures), rng)
    if measures in ("net", "load") or rng.random() < 0.15:
        yield _examples(whole[:half], plant.pump_watts, measures, None, rng)
    whole.states[:half] = -1
    yield _examples(whole[half - int(half * rng.choice([0, 0.5, 0.5, 1])) :], plant.pump_watts, measures, site, rng)

    volts = float(np.median(whole.volts))
    yield from drill_examples(volts, plant.pump_watts, measures, site, rng)
    yield from drill_examples(rng.choice([12.5, 26, 52]), 45 * 16 ** rng.random(), measures, None, rng)


def rehearsal_examples(
    measures: Measures, volts: float, site: Site | None, rng: np.random.Generator, plants: int = 32
) -> Examples:
    """Other plants, and drills on this one."""
    parts = [part for seed in rng.integers(2**31, size=plants).tolist() for part in plant_examples(seed, measures, 2)]
    for _ in range(30):
        parts += drill_examples(volts, site.step_watts if site else USUAL_PUMP_WATTS, measures, site, rng)
    return without_clock(Examples.join(parts))


def without_clock(examples: Examples) -> Examples:
    """The wall clock means nothing across plants, so its weights are left for a site's own labels to set."""
    examples.inputs[:, CLOCK] = 0
    return examples


def drill_examples(
    volts: float, pump_watts: float, measures: Measures, site: Site | None, rng: np.random.Generator
) -> Iterator[Examples]:
    """Someone tries it out, with no history."""
    return thin(_drill(START_S + rng.uniform(0, DAY_S), volts, pump_watts, rng), measures, site)


def _examples(
    recording: Recording, pump_watts: float, measures: Measures, site: Site | None, rng: np.random.Generator
) -> Examples:
    drill = _drill(recording.times[-1], float(np.median(recording.volts)), pump_watts, rng)
    examples = Examples.join(thin(Recording.join([recording, drill]), measures, site)).take(slice(-MAX_ROWS, None))
    examples.starts[0] = True
    return Examples.join([examples])  # a copy, which lets go of the rows left out


def _drill(after_s: float, volts: float, pump_watts: float, rng: np.random.Generator) -> Recording:
    """Idle and drain by turns, at any voltage and pace."""
    lengths = np.exp(rng.uniform(np.log(3), np.log(rng.choice([30, 300])), 5)).astype(np.intp)
    states = np.repeat((np.arange(5) + rng.integers(2)) % 2, lengths)
    times = after_s + np.arange(1, len(states) + 1) * rng.choice([0.001, 1, 1, 1, 2, 5, 10, 60])
    volts *= rng.uniform(0.88, 1.14)
    sag = rng.choice([0, rng.uniform(0, 0.03), rng.uniform(0, 0.03), rng.uniform(-0.1, 0.12)])
    noise = rng.choice([0, rng.uniform(0, 0.06)]) * rng.standard_normal((2, len(states)))
    amps = rng.choice([0, rng.uniform(-0.2, 0.2)]) - states * pump_watts * rng.uniform(0.8, 1.25) / volts
    return Recording(times, volts * (1 - sag * states) + noise[0] / 5, amps + noise[1], states.astype(np.int8))


def _outdated(site: Site | None, rng: np.random.Generator) -> Site | None:
    """Now and then the pump, or the switch's setting, has changed since the labels were given."""
    if site and rng.random() < 0.05:
        return structs.replace(site, step_watts=site.step_watts * rng.choice([0.5, 0.7, 1.4, 2]))
    if site and rng.random() < 0.05:
        return structs.replace(
            site, on_volts=site.on_volts * rng.normal(1, 0.02), on_charge_wh=site.on_charge_wh * rng.lognormal(0, 0.4)
        )
    return site
