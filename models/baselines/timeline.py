"""Readings along time, with a model's answers beside the labels."""

from datetime import date

import numpy as np
from dateutil.tz import tzlocal  # type: ignore[import-untyped, unused-ignore]
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import SubFigure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import NDArray

from ...drivers.durations import DAY_S
from ...drivers.recording import Floats, Recording, States
from ..evaluation import changes, row_seconds
from .colours import LINE, STATES, WRONG

MAX_PIECES = 5000  # of a line: several to a pixel
TICKS = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]  # for each size of step, from years to seconds
BARS = ("Your label", "Model's answer", "Wrong")


def draw_timeline(figure: SubFigure, shown: Recording, said: States, beliefs: Floats, by_row: bool) -> None:
    """`by_row` is for a table, whose rows are drawn a step apart whatever their times."""
    volts, amps, belief, bars = figure.subplots(4, sharex=True, height_ratios=[3, 3, 2, 2])
    wrong = (shown.states >= 0) & (said != shown.states)
    if by_row:
        starts = np.arange(len(shown)) + 0.5
        across, ends, gaps = starts + 0.5, starts + 1, np.empty(0, np.intp)
        bars.set_xlabel("Row, in time order" if shown.timed else "Row")
        bars.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        seconds = row_seconds(shown.times)
        across = starts = shown.times / DAY_S  # matplotlib counts days from 1970
        ends, gaps = starts + seconds / DAY_S, np.flatnonzero(np.diff(shown.times) > seconds[:-1]) + 1
        _mark_local_times(bars)
        volts.set_title(_summary(shown, said, seconds, wrong))
    # A reading between two gaps has no line to show it.
    dotted = np.arange(len(shown)) if by_row else np.intersect1d([0, *gaps], [*(gaps - 1), len(shown) - 1])
    for axes, values, label in (
        (volts, shown.volts, "Battery\nvoltage (V)"),
        (amps, shown.amps, "Current (A)"),
        (belief, beliefs, "Chance of\nbattery"),
    ):
        axes.plot(*_line(across, values, gaps), color=LINE, linewidth=0.9)
        axes.plot(across[dotted], values[dotted], ".", color=LINE)
        axes.set_ylabel(label)
        axes.ticklabel_format(axis="y", useOffset=False)  # 29.13, and not 0.01 with "+2.912e1" in a corner
        axes.grid(alpha=0.3)
    belief.set_ylim(-0.1, 1.1)
    belief.yaxis.set_major_formatter(PercentFormatter(1))

    for state, colour in STATES.items():
        _bar(bars, 0, _runs(starts, ends, gaps, shown.states == state), colour)
        _bar(bars, 1, _runs(starts, ends, gaps, said == state), colour)
    _bar(bars, 2, _runs(starts, ends, gaps, wrong), WRONG)
    bars.set_yticks(range(len(BARS)), BARS)
    bars.set(ylim=(len(BARS) - 0.4, -0.6), xlim=(starts[0], max(ends[-1], starts[0] + 60 / DAY_S)))
    entries = [Patch(color=colour, label=state.word) for state, colour in STATES.items()]
    entries += [Patch(color=WRONG, label="wrong"), Patch(facecolor="white", edgecolor="#888", label="no label")]
    bars.legend(handles=entries, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, labelspacing=0.2)


def _mark_local_times(axes: Axes) -> None:
    locator = AutoDateLocator(tzlocal())  # type: ignore[no-untyped-call]
    formatter = ConciseDateFormatter(locator, tzlocal(), TICKS, show_offset=False)  # type: ignore[no-untyped-call]
    axes.xaxis.set(major_locator=locator, major_formatter=formatter)
    axes.set_xlabel("Local time")


def _line(across: Floats, values: Floats, gaps: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """The lowest and highest of each few rows, which look the same as them all and take far less memory."""
    firsts = np.union1d(np.arange(0, len(values), len(values) // MAX_PIECES + 1), gaps)
    extremes = np.column_stack([np.minimum.reduceat(values, firsts), np.maximum.reduceat(values, firsts)]).ravel()
    breaks = 2 * np.searchsorted(firsts, gaps)
    return np.insert(across[firsts].repeat(2), breaks, np.nan), np.insert(extremes, breaks, np.nan)


def _summary(shown: Recording, said: States, seconds: Floats, wrong: NDArray[np.bool_]) -> str:
    count = len(changes(said)[0])
    flips = f"{count:,} {'flip' if count == 1 else 'flips'}"
    if shown.states.max() < 0:
        return f"{_dates(shown)}: {flips}, and no label to check against"
    wrong_s, labelled_s = (float(seconds.sum(where=rows)) for rows in (wrong, shown.states >= 0))
    verdict = f"wrong for {_duration(wrong_s)} of" if wrong.any() else "never wrong in"
    return f"{_dates(shown)}: {flips}, and {verdict} the labelled {_duration(labelled_s)}"


def _duration(seconds: float) -> str:
    return f"{seconds / 60:,.0f} min" if seconds >= 120 else f"{seconds:.0f} s"


def _dates(shown: Recording) -> str:
    first, last = (date.fromtimestamp(time_s) for time_s in shown.times[[0, -1]])
    return f"{first}" if first == last else f"{first} to {last}"


def _runs(starts: Floats, ends: Floats, gaps: NDArray[np.intp], chosen: NDArray[np.bool_]) -> list[tuple[float, float]]:
    """The start and the length of each unbroken run of chosen rows."""
    firsts = np.union1d(np.flatnonzero(np.diff(chosen, prepend=~chosen[0])), gaps)
    lasts = np.append(firsts[1:], len(chosen)) - 1
    firsts, lasts = firsts[chosen[firsts]], lasts[chosen[firsts]]
    return list(zip(starts[firsts].tolist(), (ends[lasts] - starts[firsts]).tolist(), strict=True))


def _bar(axes: Axes, place: int, runs: list[tuple[float, float]], colour: str) -> None:
    axes.broken_barh(runs, (place - 0.4, 0.8), color=colour, linewidth=0.6)  # the edge keeps a brief run in sight
