"""Turns a chart's figures into SVG paths and axis marks. The template stretches them to any screen."""

import math
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from ...drivers.durations import DAY_S
from ...drivers.recording import Floats
from ..reports.charts import Chart, Shading
from ..times import duration

SIZE = 2000  # paths are whole numbers on a square of this side
MAX_TIME_MARKS = 5  # what fits on a phone
MAX_VALUE_STEPS = 4
TIME_STEPS_S = (10, 30, 60, 120, 300, 900, 1800, *(3600 * hours for hours in (1, 2, 3, 6, 12, 24, 48, 168, 336)))
MONTH_STEPS = (1, 2, 3, 6, 12, 24, 60, 120, 360)
CLOCKS_CHANGE_EVERY_S = 900  # every zone changes its clocks on a quarter of an hour
MONDAY = datetime(2001, 1, 1)

Mark = tuple[float, str]  # percent along the axis, and its text


class Trace(NamedTuple):
    line: str
    band: str
    marks: list[Mark]


def trace(chart: Chart, values: Floats, least_range: float) -> Trace:
    """`least_range` keeps a steady value's noise from filling the panel."""
    low, high = float(values[0].min()), float(values[2].max())
    margin = max((high - low) * 0.06, (least_range - high + low) / 2)
    low, high = low - margin, high + margin
    xs = _across(chart, chart.times_s)
    lows, means, highs = (np.column_stack([xs, ys]) for ys in np.rint((high - values) / (high - low) * SIZE))
    pieces = [slice(*ends) for ends in pairwise([0, *chart.breaks.tolist(), len(xs)])]
    line = "".join(f"{_path(means[piece])}h0" for piece in pieces)  # h0 makes a lone reading a dot
    band = "".join(_path(np.concatenate([highs[piece], lows[piece][::-1]])) for piece in pieces if chart.column_s)
    power = 10 ** math.floor(math.log10((high - low) / MAX_VALUE_STEPS))
    step = next(size * power for size in (1, 2, 5, 10, 20) if (high - low) / (size * power) <= MAX_VALUE_STEPS + 1)
    marks = [number * step for number in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return Trace(line, band, [(round((high - mark) / (high - low) * 100, 1), f"{mark:g}") for mark in marks])


def areas(chart: Chart, shading: Shading) -> dict[str, str]:
    """A path for each source: the battery's share rises from the bottom, and the grid's hangs from the top."""
    xs = _across(chart, shading.bounds_s).repeat(2)

    def area(base: float, ends: Floats) -> str:
        return _path(np.column_stack([xs, np.rint(np.concatenate([[base], ends.repeat(2), [base]]) * SIZE)]))

    return {"battery": area(1, 1 - shading.battery), "grid": area(0, shading.grid)}


def day_scale(values: list[float]) -> tuple[float, list[Mark]]:
    """The top of an axis that starts at zero, and its marks."""
    most = max(values, default=0) or 1
    power = 10 ** math.floor(math.log10(most / 3))
    step = next(size * power for size in (1, 2, 5, 10, 20) if most / (size * power) <= 3)
    steps = math.ceil(most / step)
    return steps * step, [(round(100 - 100 * number / steps, 1), f"{number * step:g}") for number in range(steps + 1)]


def percent(chart: Chart, time_s: float) -> float:
    return round((time_s - chart.since_s) / (chart.until_s - chart.since_s) * 100, 2)


def time_marks(chart: Chart) -> Iterator[Mark]:
    for moment, text in _round_times(chart.since_s, (chart.until_s - chart.since_s)):
        if (place := percent(chart, moment.timestamp())) > 98:
            return
        if place >= 0 and datetime.fromtimestamp(moment.timestamp()) == moment:  # not an hour that the clocks skipped
            yield place, text


def values(chart: Chart) -> dict[str, object]:
    """What the page's script needs to turn a touch into a time, and to say what was read then."""
    return {
        "sinceS": chart.since_s,
        "untilS": chart.until_s,
        "offsets": _offsets(chart),
        "meanOf": duration(chart.column_s) if chart.column_s else None,
        "afterS": np.rint(chart.times_s - chart.since_s).astype(np.int64).tolist(),
        "volts": chart.volts[1].round(2).tolist(),
        "amps": chart.amps[1].round(2).tolist(),
        "flips": [
            {"timeS": flip.time_s, "volts": flip.voltage, "amps": flip.current, "to": flip.state.word}
            for flip in chart.flips
        ],
    }


def _offsets(chart: Chart) -> list[list[int]]:
    """Pairs of a time and the UTC offset from then on, so that a browser anywhere can show the Pi's local time."""
    first, last = (int(time_s // CLOCKS_CHANGE_EVERY_S) for time_s in (chart.since_s, chart.until_s))
    times_s = np.arange(first, last + 1, (last - first) // SIZE + 1, dtype=np.int64) * CLOCKS_CHANGE_EVERY_S
    offsets_s = np.array([time.localtime(time_s).tm_gmtoff for time_s in times_s.tolist()])
    changes = np.append(True, np.diff(offsets_s) != 0)
    pairs: list[list[int]] = np.column_stack([times_s, offsets_s])[changes].tolist()
    return pairs


def _round_times(since_s: float, length_s: float) -> Iterator[tuple[datetime, str]]:
    start = datetime.fromtimestamp(since_s)
    if step_s := next((size_s for size_s in TIME_STEPS_S if length_s / size_s <= MAX_TIME_MARKS), None):
        for number in count((start - MONDAY) // timedelta(seconds=step_s)):
            moment = MONDAY + timedelta(seconds=number * step_s)
            clock = f"{moment:%H:%M:%S}" if step_s < 60 else f"{moment:%H:%M}"
            yield moment, f"{moment.day} {moment:%b}" if clock == "00:00" else clock
    months = next(size for size in MONTH_STEPS if length_s / (size * 30 * DAY_S) <= MAX_TIME_MARKS)
    for number in count((start.year * 12 + start.month - 1) // months * months, months):
        moment = datetime(number // 12, number % 12 + 1, 1)
        yield moment, f"{moment:%Y}" if moment.month == 1 else f"{moment:%b}"


def _across(chart: Chart, times_s: Floats) -> Floats:
    xs: Floats = np.rint((times_s - chart.since_s) / (chart.until_s - chart.since_s) * SIZE)
    return xs


def _path(points: Floats) -> str:
    return ("M" + "%d %d " * len(points)) % tuple(points.astype(np.int64).ravel().tolist())
