"""One figure of a model at work: the voltage-current plane, a day's timeline, and the training curves."""

from datetime import datetime

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...drivers.reading import Measures, State
from ...drivers.recording import Floats, Recording, States
from ..detector import Detector
from ..evaluation import DAY_S, changes
from ..inputs.stream import PLAIN
from ..modelfile import Model

COLOURS = {State.BATTERY: "#1b9e77", State.GRID: "#d95f02"}
MAX_POINTS = 4000
ARROWS = 48
GRID_POINTS = 48
STEADY_READINGS = 5


def draw(model: Model, measures: Measures, recording: Recording, midnight: datetime | None) -> Figure:
    """`midnight` begins the day to show. Without it, the rows have no times and all are shown."""
    said, beliefs = Detector(model, measures).run(recording.times, recording.volts, recording.amps)
    start_s = midnight.timestamp() if midnight else recording.times[0]
    day = slice(*np.searchsorted(recording.times, [start_s, start_s + DAY_S])) if midnight else slice(None)
    figure = Figure(figsize=(12, 8), layout="constrained")
    panels = figure.subplot_mosaic(
        [["plane", "curves"], ["day", "day"], ["belief", "belief"]], width_ratios=[2, 1], height_ratios=[5, 3, 1]
    )
    _plane(panels["plane"], recording, day)
    _boundary(panels["plane"], model, measures, start_s + DAY_S / 2)
    _curves(panels["curves"], model)
    across = (recording.times[day] - start_s) / (3600 if midnight else 1)
    _timeline(panels["day"], across, recording[day], said[day])
    panels["day"].set_title(f"{f'{midnight:%Y-%m-%d}' if midnight else 'Every row'}: labels shaded, flips dashed")
    panels["belief"].sharex(panels["day"])
    panels["belief"].plot(across, beliefs[day], color="black", linewidth=1)
    panels["belief"].set(ylabel="P(battery)", xlabel="Hour" if midnight else "Row", ylim=(-0.1, 1.1))
    return figure


def _plane(axes: Axes, recording: Recording, day: slice) -> None:
    points = recording[:: len(recording) // MAX_POINTS + 1]
    for state, colour in (COLOURS | {State.UNKNOWN: "silver"}).items():
        if len(shown := points[points.states == state]):
            label = "no label" if state is State.UNKNOWN else state.word
            axes.scatter(
                shown.volts, shown.amps, s=5 if len(points) > 200 else 40, color=colour, label=label, alpha=0.5
            )
    path = recording[day]
    path = path[np.unique(np.linspace(0, len(path) - 1, ARROWS).astype(np.intp))]
    for index in range(1, len(path)):
        head, tail = ((path.volts[row], path.amps[row]) for row in (index, index - 1))
        axes.annotate("", head, tail, arrowprops={"arrowstyle": "->", "color": "#333", "shrinkA": 0, "shrinkB": 0})
    axes.set(xlabel="Volts", ylabel="Amps")
    axes.legend(loc="upper left", title="Arrows: in time order")


def _boundary(axes: Axes, model: Model, measures: Measures, noon_s: float) -> None:
    def belief(volts: float, amps: float) -> float:
        detector = Detector(model, measures)
        return [detector.step(noon_s + second, volts, amps)[1] for second in range(STEADY_READINGS)][-1]

    volts, amps = (np.linspace(*limits, GRID_POINTS) for limits in (axes.get_xlim(), axes.get_ylim()))
    beliefs = np.array([[belief(v, a) for v in volts.tolist()] for a in amps.tolist()])
    axes.contourf(volts, amps, beliefs, [-1, 0.5, 2], colors=[COLOURS[State.GRID], COLOURS[State.BATTERY]], alpha=0.12)
    if beliefs.min() < 0.5 < beliefs.max():
        axes.contour(volts, amps, beliefs, [0.5], colors="black", linewidths=1)
    history = f", after {STEADY_READINGS} steady readings and no other history" if model.inputs != PLAIN else ""
    axes.set_title(f"Decision boundary at noon{history}")


def _timeline(axes: Axes, across: Floats, day: Recording, said: States) -> None:
    for state, colour in COLOURS.items():
        shade = {"color": colour, "alpha": 0.15, "linewidth": 0, "transform": axes.get_xaxis_transform()}
        axes.fill_between(across, 0, 1, where=day.states == state, step="post", **shade)  # type: ignore[arg-type]
    axes.plot(across, day.amps, color="#1f4e9c", linewidth=0.8)
    axes.set_ylabel("Amps", color="#1f4e9c")
    flips = changes(said)[1]
    colours = [COLOURS[State(state)] for state in said[flips]]
    axes.vlines(across[flips], 0, 1, colours, "dashed", transform=axes.get_xaxis_transform())
    right = axes.twinx()
    right.plot(across, day.volts, color="#555", linewidth=0.8)
    right.set_ylabel("Volts", color="#555")
    axes.set_xlim(0, max(across[-1], 1))


def _curves(axes: Axes, model: Model) -> None:
    curves = model.info.get("curves", {})
    axes.set(title="Training", xlabel="Epoch", ylabel="Share of mistakes" if model.perceptron else "Loss")
    for name, label, first in (("training", "training", 1), ("validation", "held-out days", 0)):
        if losses := curves.get(name):
            axes.plot((first + np.arange(len(losses))) * curves["every"], losses, label=label)
    if axes.lines:
        axes.legend()
    else:
        axes.text(0.5, 0.5, "This model has no curves", ha="center", transform=axes.transAxes)
