"""Quantities that vary over a day, and can be read at any moment of it."""

from typing import NamedTuple

import numpy as np

from ..durations import DAY_S, HOUR_S
from ..recording import Floats
from .plant import Plant


class Curve(NamedTuple):
    """Straight lines between knots, over the seconds of a day."""

    knots_s: Floats
    values: Floats

    def at(self, seconds: Floats) -> Floats:
        return np.interp(seconds, self.knots_s, self.values)


def wander(rng: np.random.Generator, every_s: float, size: float) -> Curve:
    """A factor that strays from 1."""
    knots_s = np.arange(0.0, DAY_S + every_s, every_s)
    return Curve(knots_s, rng.lognormal(0, size, len(knots_s)))


def pulses(starts_s: Floats, lengths_s: Floats, sizes: Floats) -> Curve:
    """The sum of square pulses."""
    edges_s = np.concatenate([starts_s, starts_s + lengths_s])
    order = np.argsort(edges_s, kind="stable")
    levels = np.cumsum(np.concatenate([sizes, -sizes])[order])
    knots_s = np.column_stack([edges_s[order], edges_s[order] + 1e-6]).ravel()
    return Curve(knots_s, np.column_stack([np.append(0, levels[:-1]), levels]).ravel())


def daily_window(plant: Plant, purpose: str) -> tuple[float, float]:
    """The start and length of something that is the same every day, such as a timer's setting."""
    rng = np.random.default_rng([plant.seed, *purpose.encode()])
    return rng.uniform(0, DAY_S), rng.uniform(2, 8) * HOUR_S
