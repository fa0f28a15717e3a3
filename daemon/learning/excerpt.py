"""A part of the stored history for `evaluate` and `plot`: small enough for a Pi's memory, however long the store is."""

import math
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from ...drivers.durations import DAY_S, HOUR_S
from ...drivers.errors import InputError
from ...drivers.reading import State
from ...drivers.recording import Recording
from ...models.modelfile import shipped_model
from ..access import open_store
from ..config import Config
from ..store import samples, timeline
from ..store.timeline import STOPPED
from ..store.units import just_after
from . import registry
from .dataset import APART_S, LEAD_IN_APART_S, LEAD_IN_HOURS, MARGIN_HOURS, MAX_ROWS
from .model_history import Range
from .readings import read_hours
from .settling import start_of_sensor_s

NO_READINGS = "the store has no readings{}. To read a file, give its name"
NO_LABELS = (
    "no stored reading{} is labelled battery or grid, so there is nothing to check a model against. "
    "Say what fed the pump with `pondpower review`, with `pondpower label`, or on the page"
)


class Excerpt(NamedTuple):
    readings: Recording  # their states are the labels. Those before `since_s` are only history, and have none
    since_s: float
    cut_short: bool  # earlier times were asked for, and did not fit
    model_path: Path | None  # of the model in use, unless that is the shipped one


def read_excerpt(config: Config, range_s: Range | None, only_labelled: bool) -> Excerpt:
    """The newest hours in the range that fit. With no range, any labelled hours, or else the last day's."""
    within = " in that range" if range_s else ""
    with open_store(config.data_dir) as db:
        end_s = just_after(samples.present_s(db))
        since_s, until_s = range_s or ((0, math.inf) if only_labelled else (end_s - DAY_S, end_s))
        first_s, said = start_of_sensor_s(db, config.sensor.measures), timeline.labelled(db, since_s, until_s)
        counts = {hour: count for hour, count in samples.count_by_hour(db).items() if hour * HOUR_S >= first_s}
        hours = {hour for hour in counts if since_s - HOUR_S < hour * HOUR_S < until_s}
        if not hours:
            raise InputError(NO_READINGS.format(within))
        if only_labelled:
            hours &= {
                hour
                for start_s, end_s, state in said.stretches()
                if state != STOPPED
                for hour in range(int(start_s // HOUR_S), math.ceil(end_s / HOUR_S))
            }
        apart_s, first_hour = _plan(hours, counts)
        parts: list[Recording] = []
        for (_, each_s), run in groupby(enumerate(sorted(apart_s)), lambda at: (at[1] - at[0], apart_s[at[1]])):
            read = [hour for _, hour in run]
            run_s = read[0] * HOUR_S, min((read[-1] + 1) * HOUR_S, until_s)
            parts += read_hours(db, *run_s, config.sensor.measures, each_s)
    readings, since_s = Recording.join(parts), max(since_s, first_hour * HOUR_S)
    states = said.at(readings.times)
    states[(states == STOPPED) | (readings.times < since_s)] = State.UNKNOWN
    if only_labelled and not (states >= 0).any():
        raise InputError(NO_LABELS.format(within))
    if not (readings.times >= since_s).any():
        raise InputError(NO_READINGS.format(within))
    model, _ = registry.in_use(config.data_dir)
    path = None if model.id == shipped_model().id else registry.model_path(config.data_dir, model.id)
    return Excerpt(replace(readings, states=states), since_s, first_hour > min(hours), path)


def _plan(hours: set[int], counts: dict[int, int]) -> tuple[dict[int, float], int]:
    """How far apart to read in each hour, and the earliest of `hours` that fits.

    Each is read in full with a margin, and the days before it in outline, so that a model has got to know the site.
    """

    def rows(plan: dict[int, float]) -> float:
        return sum(min(counts[hour], HOUR_S / each_s) for hour, each_s in plan.items())

    apart_s: dict[int, float] = {}
    total, first_hour = 0.0, 0
    for hour in sorted(hours, reverse=True):
        start = hour - MARGIN_HOURS
        wanted = dict.fromkeys(range(start - LEAD_IN_HOURS, start), LEAD_IN_APART_S)
        wanted |= dict.fromkeys(range(start, hour + 1), APART_S)
        finer = {
            near: each_s for near, each_s in wanted.items() if near in counts and each_s < apart_s.get(near, math.inf)
        }
        total += rows(finer) - rows({near: apart_s[near] for near in finer if near in apart_s})
        if total > MAX_ROWS:
            break
        apart_s |= finer
        first_hour = hour
    return apart_s, first_hour
