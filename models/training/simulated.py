"""Simulated examples: what the shipped models learn from."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from msgspec import structs

from ...drivers.durations import DAY_S, HOUR_S
from ...drivers.reading import UNSIGNED, Measures
from ...drivers.recording import Recording
from ...drivers.simulator.plant import START_S, Plant
from ...drivers.simulator.readings import simulate
from ...drivers.simulator.sites import random_plant
from ..inputs.both_ways import pieces_both_ways
from ..inputs.site import Site
from ..inputs.stream import LATER, InputStream, Names
from .examples import Examples, thin
from .site import learn_site

MAX_ROWS = 3000  # from one plant, or a few restless ones would outweigh the rest
FAST_READINGS = 70_000  # the readings before these are only history, and are taken 10 s apart
COLD_STARTS = 2
DAYS = (1, 2, 3, 4, 5, 6, 8, 11)


def plant_examples(seed: int, names: Names, measures: Measures) -> Iterator[Examples]:
    """A random plant from a cold start at any hour, and some of the things that a new owner tries."""
    rng = np.random.default_rng([seed, 5])
    plant = random_plant(seed, measures)
    log = _log(plant, rng.choice(DAYS), rng)
    if len(log) < 10:
        return
    by_day = np.cos((log.times / HOUR_S - plant.noon_h) * np.pi / 12)[:-5] > 0.3  # as most first starts are
    for first in rng.choice(len(by_day), COLD_STARTS, p=(by_day + 0.1) / (by_day + 0.1).sum()).tolist():
        yield examples_of(log[first : first + rng.integers(20, 600)], names, measures, None)
    volts, site = float(np.median(log.volts)), None
    live = not names[-1].startswith(LATER)
    if live and rng.random() < (0.7 if measures in UNSIGNED else 0.35):
        labelled = slice(len(log) * 3 // 5)
        if site := _outdated(learn_site([log[labelled]], measures), rng):
            log.states[labelled] = -1
    if live and rng.random() < 0.3:
        log = Recording.join([log, _drill(log.times[-1], volts, plant.pump_watts, rng)])
    yield examples_of(log, names, measures, site).last(MAX_ROWS)

    if rng.random() < 0.5:
        yield examples_of(cold_drill(volts, plant.pump_watts if site else None, rng), names, measures, site)
    if plant.interval_s <= 5 and rng.random() < 0.6:
        for first_minutes in _first_minutes(plant, rng):
            yield examples_of(first_minutes, names, measures, None)


def examples_of(recording: Recording, names: Names, measures: Measures, site: Site | None) -> Examples:
    if names[-1].startswith(LATER):
        blocks = (inputs for piece in pieces_both_ways([recording], names, measures) for inputs in piece.blocks)
    else:
        stream = InputStream(names, measures, site)
        blocks = (inputs for _, inputs in stream.blocks(recording.times, recording.volts, recording.amps))
    return Examples.join(part for _, part in thin(recording, blocks, names, measures))


def cold_drill(volts: float, pump_watts: float | None, rng: np.random.Generator) -> Recording:
    """A drill with no readings before it, at any hour. A pump that is not known takes 30 to 600 W."""
    pump_watts = pump_watts or 30 * 20 ** rng.random()
    return _drill(START_S + rng.uniform(0, DAY_S), volts, pump_watts, rng)


def _drill(after_s: float, volts: float, pump_watts: float, rng: np.random.Generator) -> Recording:
    """Idle and drain by turns, at any voltage and pace, as on a bench supply."""
    lengths = np.exp(rng.uniform(np.log(3), np.log(rng.choice([30, 400])), 6)).astype(np.intp)
    states = np.repeat((np.arange(6) + rng.integers(2)) % 2, lengths)
    times = after_s + np.arange(1, len(states) + 1) * rng.choice([0.001, 0.2, 0.5, 1, 1, 1, 2, 5, 10, 60, 300])
    volts *= rng.uniform(0.88, 1.14)
    sag = rng.choice([0, rng.uniform(0, 0.03), rng.uniform(0, 0.03), rng.uniform(-0.1, 0.12)])
    noise = rng.choice([0, rng.uniform(0, 0.06)]) * rng.standard_normal((2, len(states)))
    pump_amps = pump_watts * rng.uniform(0.8, 1.25) / volts
    amps = rng.choice([0, rng.uniform(-0.03, 0.03)]) * pump_amps - states * pump_amps + noise[1] * min(pump_amps / 5, 1)
    amps = amps.round(0 if pump_amps > 3 and rng.random() < 0.3 else 2)
    return Recording(times, volts * (1 - sag * states) + noise[0] / 5, amps, states.astype(np.int8))


def _log(plant: Plant, days: float, rng: np.random.Generator) -> Recording:
    start_s = START_S + rng.uniform(0, DAY_S)
    fast_days = min(days, FAST_READINGS * plant.interval_s / DAY_S)
    history = replace(plant, interval_s=max(plant.interval_s, 10))
    if rng.random() < 0.08:  # the pump, or the whole battery, has been changed
        other = random_plant(plant.seed + 2**32, plant.measures)
        history = replace(
            history,
            pump_watts=plant.pump_watts * 2 ** rng.uniform(-1, 1),
            on_charge=max(other.on_charge, plant.off_charge + 0.1),
            sag=other.sag,
        )
        fast_days = min(fast_days, 0.7 * days)
    # The second run begins with another charge, as it might after the logger was off for a day.
    parts = [simulate(history, days - fast_days, start_s - (days - fast_days + 1) * DAY_S)] * int(fast_days < days)
    log = Recording.join([*parts, simulate(plant, fast_days, start_s)])
    if len(log) and rng.random() < 0.15:
        off_s = rng.choice(log.times)
        log = log[(log.times < off_s) | (log.times > off_s + rng.uniform(0.1, 1) * DAY_S)]
    return log


def _first_minutes(plant: Plant, rng: np.random.Generator) -> Iterator[Recording]:
    """The owner has just started it, by day, and tries the switch."""
    trying = replace(plant, trials_a_day=120, gaps_a_day=0, interval_s=max(plant.interval_s, 1))
    day = simulate(trying, 0.3, START_S + DAY_S + (plant.noon_h - 4) * HOUR_S)
    switches = np.flatnonzero(np.diff(day.states))
    for first in rng.choice(switches, min(len(switches), 3)).tolist():
        yield day[max(first - rng.integers(3, 60), 0) :][: rng.integers(100, 600)]


def _outdated(site: Site | None, rng: np.random.Generator) -> Site | None:
    """Now and then the pump, or the switch's setting, has changed since the labels were given."""
    if site and rng.random() < 0.05:
        return structs.replace(site, step_watts=site.step_watts * rng.choice([0.5, 0.7, 1.4, 2]))
    if site and rng.random() < 0.05:
        return structs.replace(
            site, on_volts=site.on_volts * rng.normal(1, 0.02), on_charge_wh=site.on_charge_wh * rng.lognormal(0, 0.4)
        )
    return site
