"""The plane of voltage and current: the readings, a plain model's boundary among them, and the ones it gets wrong."""

from itertools import pairwise

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.tri import Triangulation

from ...drivers.files.options import MAX_TABLE_ROWS
from ...drivers.reading import Measures, State
from ...drivers.recording import Floats, Recording
from ..modelfile import Model
from .colours import STATES, WRONG
from .tables import lean, uses_clock

MARKS = {State.BATTERY: "o", State.GRID: "s", State.UNKNOWN: "."}  # so that colour is not the only difference
DOTS = STATES | {State.UNKNOWN: "#888"}
SHADE = 0.15
MESH = 120  # spots each way at which the model is asked
MARGIN, LEAST_MARGIN = 0.07, 0.05  # a share of the readings' range, and volts or amps
ARROWS = 24


def draw_plane(axes: Axes, model: Model, measures: Measures, points: Recording) -> None:
    """The readings are corners of the mesh that is shaded, so the colour under each is the model's answer to it."""
    (left, right), (bottom, top) = _limits(points.volts), _limits(points.amps)
    across, up = (part.ravel() for part in np.meshgrid(*[np.linspace(0, 1, MESH)] * 2))
    own_across, own_up = (points.volts - left) / (right - left), (points.amps - bottom) / (top - bottom)
    times = np.zeros(len(across))
    if uses_clock(model):  # any one time of day would contradict the readings of other times
        nearest = [np.argmin((own_across - x) ** 2 + (own_up - y) ** 2) for x, y in zip(across, up, strict=True)]
        times = points.times[nearest]
    across, up = np.append(own_across, across), np.append(own_up, up)
    volts, amps = left + across * (right - left), bottom + up * (top - bottom)
    leans = lean(model, np.append(points.times, times), volts, amps)
    mesh, reach = Triangulation(volts, amps, Triangulation(across, up).triangles), np.abs(leans).max() + 1
    colours = [STATES[State.GRID], STATES[State.BATTERY]]
    axes.tricontourf(mesh, leans, levels=[-reach, 0, reach], colors=colours, alpha=SHADE)
    if leans.min() < 0 < leans.max():
        axes.tricontour(mesh, leans, levels=[0], colors="black", linewidths=1)

    size = 40 if len(points) <= MAX_TABLE_ROWS else 7
    for state, mark in MARKS.items():
        shown = points[points.states == state]
        axes.scatter(shown.volts, shown.amps, size, DOTS[state], marker=mark, linewidths=0, zorder=3)
    wrong = points[(points.states >= 0) & ((leans[: len(points)] >= 0) != points.states)]
    ring = 1.8 if len(points) <= MAX_TABLE_ROWS else 0.7
    axes.scatter(wrong.volts, wrong.amps, 5.5 * size, facecolors="none", edgecolors=WRONG, linewidths=ring, zorder=4)
    axes.set(xlim=(left, right), ylim=(bottom, top), xlabel="Battery voltage (V)")
    axes.set_ylabel("Current (A), above 0 while charging" if measures == "net" else "Current (A)")


def draw_path(axes: Axes, day: Recording) -> Artist:
    """Arrows through the readings in time order. Returns their entry for the legend."""
    rows = np.unique(np.linspace(0, len(day) - 1, ARROWS + 1).astype(np.intp))
    style = {"arrowstyle": "->", "color": "#666", "linewidth": 0.8, "shrinkA": 0, "shrinkB": 0}
    for tail, head in pairwise(zip(day.volts[rows], day.amps[rows], strict=True)):
        axes.annotate("", head, tail, arrowprops=style)
    return Line2D(
        [], [], color="#666", linewidth=0.8, marker="4", markersize=10, label="the chart below, in time order"
    )


def legend_entries(points: Recording) -> list[Artist]:
    def mark(label: str, shape: str, colour: str, fill: str, size: float = 7) -> Artist:
        return Line2D([], [], linestyle="", marker=shape, markersize=size, mec=colour, mfc=fill, label=label)

    dots = [
        mark("no label" if state is State.UNKNOWN else f"labelled {state.word}", shape, DOTS[state], DOTS[state])
        for state, shape in MARKS.items()
        if (points.states == state).any()
    ]
    shades = [
        Patch(color=colour, alpha=2 * SHADE, label=f"model says {state.word}") for state, colour in STATES.items()
    ]
    return [*dots, *shades, *([mark("model is wrong", "o", WRONG, "none", 13)] if points.states.max() >= 0 else [])]


def _limits(values: Floats) -> tuple[float, float]:
    margin = max(MARGIN * float(np.ptp(values)), LEAST_MARGIN)
    return float(values.min()) - margin, float(values.max()) + margin
