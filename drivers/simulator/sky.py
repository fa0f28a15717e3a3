"""The panel's watts over a day: a clear sky's arch, dimmed by haze and cut by clouds."""

import numpy as np

from ..durations import DAY_S, HOUR_S
from ..recording import Floats
from .curves import Curve, daily_window, pulses, wander
from .plant import Plant

OVERCAST = 0.3  # weather under this is overcast; from there to 1 it is broken cloud, and above that clear
RAGGED_KNOTS = 28800
FADE_S = 1200


def sun(plant: Plant, rng: np.random.Generator) -> Curve:
    weather = rng.random() / plant.cloudiness
    knots_s = np.arange(0.0, DAY_S + 1, 120)
    dimming = [wander(rng, rng.uniform(300, 2400), 0.3 if weather < OVERCAST else 0.03)]
    if rng.uniform(0.1, 0.4) < weather < 1:
        dimming.append(_ragged_clouds(rng) if rng.random() < plant.ragged_clouds else _clouds(plant, rng))
    if plant.sweep_every_s:
        starts_s = np.arange(rng.uniform(0, plant.sweep_every_s), DAY_S, plant.sweep_every_s)
        sweeps = pulses(starts_s, rng.uniform(0.5, 3, len(starts_s)), rng.uniform(0.3, 1, len(starts_s)))
        dimming.append(Curve(sweeps.knots_s, 1 - sweeps.values))
    haze = rng.uniform(0.08, 0.5) if weather < OVERCAST else 1
    clear = Curve(knots_s, plant.panel_ratio * plant.pump_watts * _arch(plant, knots_s))
    knots_s = np.unique(np.concatenate([knots_s, *(curve.knots_s for curve in dimming)]))
    light = haze * np.prod([curve.at(knots_s) for curve in dimming], axis=0)
    # The sun may be up at midnight UTC, so one day's weather fades into the next's.
    inside = np.clip(np.minimum(knots_s, DAY_S - knots_s) / FADE_S, 0, 1)
    return Curve(knots_s, clear.at(knots_s) * (inside * light + (1 - inside) * 0.8))


def _arch(plant: Plant, seconds: Floats) -> Floats:
    from_noon_h = (seconds / HOUR_S - plant.noon_h + 12) % 24 - 12
    start_s, length_s = daily_window(plant, "shade")
    shaded = (seconds - start_s) % DAY_S < length_s
    arch: Floats = np.cos(np.pi * np.minimum(np.abs(from_noon_h) / plant.daylight_h, 0.5)) ** 1.4
    return arch * (1 - plant.shade * shaded)


def _clouds(plant: Plant, rng: np.random.Generator) -> Curve:
    """Separate clouds, with sloping edges."""
    count = int(2 * DAY_S / plant.cloud_s)
    edges_s = plant.cloud_edge_s * rng.lognormal(0, 0.5, count)
    spells_s = rng.exponential(plant.cloud_s, count) * np.resize([1, rng.uniform(0.3, 1.5)], count)
    shade = np.clip(rng.uniform(0.15, 0.6) + rng.normal(0, rng.uniform(0.02, 0.2), count), 0.05, 0.95)
    light = np.where(np.arange(count) % 2 == 1, shade, 1.0)
    # Each edge starts steeply and then eases in.
    ends_s = np.cumsum(edges_s + spells_s) - spells_s
    knots_s = np.column_stack([ends_s - edges_s, ends_s - edges_s * rng.uniform(0.5, 0.75), ends_s]).ravel()
    previous = np.append(1, light[:-1])
    values = np.column_stack([previous, (previous + light) / 2, light]).ravel()
    return Curve(knots_s[knots_s < DAY_S], values[knots_s < DAY_S])


def _ragged_clouds(rng: np.random.Generator) -> Curve:
    """Cumulus, whose thickness varies on every scale. Thin parts let all the light through, and thick parts little."""
    hertz = np.fft.rfftfreq(RAGGED_KNOTS, DAY_S / RAGGED_KNOTS)
    largest_s, smallest_s = rng.uniform(600, 3000), rng.uniform(8, 30)
    spectrum = (1 + (hertz * largest_s) ** 2) ** -rng.uniform(0.33, 0.48) / (1 + (hertz * smallest_s) ** 2)
    thickness = np.fft.irfft(spectrum * np.fft.rfft(rng.standard_normal(RAGGED_KNOTS)))
    cover = (1 + np.tanh(rng.uniform(0.7, 2.2) * (thickness / thickness.std() + rng.uniform(-1, 0.8)))) / 2
    darkest, brightest = rng.uniform(0.15, 0.45), rng.uniform(0.95, 1.2)
    return Curve(np.linspace(0, DAY_S, RAGGED_KNOTS, False), brightest - (brightest - darkest) * cover)
