"""The two pictures of `plot`: one model at work, and the plain models side by side."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from ...drivers.reading import Measures
from ...drivers.recording import Recording
from ..detector import Detector
from ..inputs.stream import PLAIN
from ..modelfile import Model
from .colours import LINE
from .comparison import PLAIN_LADDER
from .plane import draw_path, draw_plane, legend_entries
from .tables import MAX_ROWS, Tally, as_table, learn, tally, uses_clock
from .timeline import draw_timeline

WIDTH, PLANE_HEIGHT, TIMELINE_HEIGHT, CURVES_HEIGHT = 12, 5.5, 5.5, 2.2  # inches


def draw_ladder(measures: Measures, recording: Recording) -> Figure:
    """Each model learns from the points that are drawn, and from nothing that is not on the axes."""
    table, labelled = as_table(recording), int((recording.states >= 0).sum())
    figure = Figure(figsize=(WIDTH, 9), layout=ConstrainedLayoutEngine(rect=(0, 0.04, 1, 0.96)))  # room for the legend
    panels = figure.subplots(2, 2, sharex=True, sharey=True)
    for axes, (name, options) in zip(panels.flat, PLAIN_LADDER.items(), strict=True):
        model = learn(table, measures, options)
        draw_plane(axes, model, measures, table)
        axes.set_title(f"{name.capitalize()}{_widths(model)}: {_right(tally(model, measures, table))}", size=11)
        axes.label_outer()
    rows = f"{len(table):,} rows" if len(table) == labelled else f"{len(table):,} of the {labelled:,} labelled rows"
    figure.suptitle(f"Battery or grid? Four networks that learned from the voltage and current of {rows}", size=14)
    figure.legend(handles=legend_entries(table), loc="lower center", ncols=5, frameon=False)
    return figure


def draw_model(
    model: Model, name: str, measures: Measures, recording: Recording, shown_s: tuple[float, float] | None
) -> Figure:
    """`shown_s` is the range of the timeline. A table needs none.

    A model that goes by history has no boundary: the same voltage and current can get either answer.
    """
    first, end = np.searchsorted(recording.times, shown_s).tolist() if shown_s else (0, len(recording))
    plain, has_curves = model.inputs == PLAIN, bool(model.info.get("curves"))
    heights = {
        "plane": PLANE_HEIGHT * plain,
        "timeline": TIMELINE_HEIGHT * bool(shown_s or not plain),
        "curves": CURVES_HEIGHT * (has_curves and not plain),
    }
    heights = {part: height for part, height in heights.items() if height}
    figure = Figure(figsize=(WIDTH, sum(heights.values())), layout="constrained")
    rows = figure.subfigures(len(heights), squeeze=False, height_ratios=list(heights.values()))
    parts = dict(zip(heights, rows.flat, strict=True))
    title = f"How {name} decides"
    if plain:
        _draw_boundary(parts["plane"], model, measures, recording, recording[first:end] if shown_s else None)
    elif not shown_s:
        title += f": {_right(tally(model, measures, recording))}\nIt goes by history, of which a table has too little"
    if "timeline" in parts:
        past = recording[:end]  # no answer depends on a later reading
        said, beliefs = Detector(model, measures).run(past.times, past.volts, past.amps)
        draw_timeline(parts["timeline"], past[first:], said[first:], beliefs[first:], by_row=not shown_s)
    if "curves" in parts:
        _draw_curves(parts["curves"].subplots(), model)
    figure.suptitle(title, size=14)
    return figure


def _draw_boundary(
    figure: SubFigure, model: Model, measures: Measures, recording: Recording, day: Recording | None
) -> None:
    plane, curves = figure.subplots(1, 2, width_ratios=[5, 2])
    if recording.states.max() < 0:
        points = recording[:: len(recording) // MAX_ROWS + 1]
    else:  # a few labels must not be thinned away among many readings that have none
        others = recording[recording.states < 0]
        points = Recording.join([as_table(recording), others[:: len(others) // MAX_ROWS + 1]])
    draw_plane(plane, model, measures, points)
    counted, drawn = tally(model, measures, recording), int((points.states >= 0).sum())
    title = f"{'Perceptron' if model.perceptron else 'Plain MLP'}{_widths(model)}: {_right(counted)}"
    title += f" ({drawn:,} drawn)" if drawn < counted.rows else ""
    if uses_clock(model):
        when = "the time of the nearest reading" if recording.timed else "midnight, as these rows have no dates"
        title += f"\nIt also uses the time of day, so each spot is shaded for {when}"
    plane.set_title(title, size=11)
    entries = legend_entries(points) + ([draw_path(plane, day)] if day else [])
    plane.legend(handles=entries, loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=3, frameon=False)
    _draw_curves(curves, model)


def _draw_curves(axes: Axes, model: Model) -> None:
    curves = model.info.get("curves", {})
    axes.set(title="How it learned: lower is better", xlabel="Passes over the examples (epochs)")
    axes.locator_params("x", integer=True)
    axes.set_ylabel("Share of mistakes" if model.perceptron else "Error (loss)")
    for name, label, first, colour in (
        ("training", "what it learned from", 1, LINE),
        ("validation", "held-out days", 0, "#888"),
    ):
        if losses := curves.get(name):
            axes.plot((first + np.arange(len(losses))) * curves["every"], losses, ".-", label=label, color=colour)
    if axes.lines:
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
        axes.legend()
    else:
        axes.text(0.5, 0.5, "This model has no curves", ha="center", transform=axes.transAxes)


def _widths(model: Model) -> str:
    hidden = model.network.sizes[1:-1]
    return f" ({' + '.join(map(str, hidden))} neurons)" if hidden else ""


def _right(counted: Tally) -> str:
    return f"{counted.right:,} of {counted.rows:,} rows right" if counted.rows else "no row has a label"
