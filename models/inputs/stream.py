"""A stream of readings as the inputs that a model lists."""

import struct
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from operator import itemgetter

import numpy as np
from msgspec.structs import astuple, replace
from numpy.typing import NDArray

from ...drivers.reading import Measures
from ...drivers.recording import Floats
from . import format1
from .cycle import cycle
from .groups import GROUPS, View
from .habits import Habits, habits
from .past import BlockPast, Kept, Past, Value
from .scales import Scales, scales
from .signal import clock, signal
from .site import Site

Matrix = NDArray[np.float32]
Names = tuple[str, ...]  # each is `group.input`
Knowledge = tuple[Scales, Habits]

BLOCK_ROWS = 8192  # large enough to hide numpy's overhead, small enough to stay in the cache
SHORTEST_STEP_S = 0.1  # a burst counts as ten readings a second
PLAIN: Names = ("plain.volts", "plain.amps", "plain.sine", "plain.cosine")  # as they come, with no history
LATER = "later."  # before a name, for that input with time running backwards
_GROUPS = GROUPS | {"format_1": format1.format_1}


def plain_inputs(past: Past, time_s: Value, volts: Value, amps: Value) -> list[Value]:
    return [volts, amps, *clock(past, time_s)]


@cache
def names_in(*groups: str) -> Names:
    view = InputStream((), "net").view(Past(), 0.0, 24.0, 0.0)
    view = replace(view, units=replace(view.units, known=1.0))
    return tuple(f"{group}.{name}" for group in groups for name in _GROUPS[group](view))


def known_names() -> Names:
    return names_in(*_GROUPS)


class InputStream:
    """`one` and `blocks` can be mixed. History inputs end in a tanh, so that no reading can swamp the rest.

    What is `kept` is in plain units, so a stream for any other model can go on from it.
    """

    def __init__(self, names: Sequence[str], measures: Measures, site: Site | None = None) -> None:
        self.names, self._measures, self._site = tuple(names), measures, site
        self._pack_into: Callable[..., None] = struct.Struct(f"{len(names)}f").pack_into  # faster than `out[:] =`
        self.kept: Kept = {}
        self.given: Knowledge | None = None  # in place of what the past alone would show
        self._plain, self._format_1 = self.names == PLAIN, self.names == format1.INPUTS
        groups = [] if self._plain else list(dict.fromkeys(name.partition(".")[0] for name in names))
        self._groups = [_GROUPS[group] for group in groups]
        in_order = not groups or self.names == names_in(*groups)
        self._pick = None if in_order else itemgetter(*map(names_in(*groups).index, names))

    def one(self, time_s: float, volts: float, amps: float, out: Matrix) -> None:
        self._pack_into(out, 0, *self._inputs(Past(self.kept), time_s, volts, amps))
        if not self._plain:
            np.tanh(out, out)

    def blocks(self, times: Floats, volts: Floats, amps: Floats) -> Iterator[tuple[slice, Matrix]]:
        """Runs of rows, each with its inputs: a row for each reading."""
        for rows in _row_blocks(len(times)):
            block = np.empty((len(self.names), rows.stop - rows.start), np.float32)
            for index, column in enumerate(self._columns(times[rows], volts[rows], amps[rows])):
                block[index] = column
            yield rows, (block if self._plain else np.tanh(block, block)).T

    def views(self, times: Floats, volts: Floats, amps: Floats) -> Iterator[tuple[slice, View]]:
        for rows in _row_blocks(len(times)):
            yield rows, self.view(BlockPast(self.kept), times[rows], volts[rows], amps[rows])

    def view(self, past: Past, time_s: Value, volts: Value, amps: Value) -> View:
        shortest_step_s = format1.SHORTEST_STEP_S if self._format_1 else SHORTEST_STEP_S
        now = signal(past, time_s, volts, amps, self._measures, shortest_step_s)
        units = self.given[0] if self.given else scales(past, now)
        if self._format_1:
            units = format1.mean_scales(past, now, units)
        place = cycle(past, now, units)
        return View(
            past, now, units, place, self.given[1] if self.given else habits(past, now, units, place), self._site
        )

    def knowledge(self, times: Floats, volts: Floats, amps: Floats) -> Knowledge:
        """What is known of the site once it has read these too."""
        [(_, view)] = deque(self.views(times, volts, amps), maxlen=1)
        return Scales(*_last_row(view.units)), Habits(*_last_row(view.habits))

    def _columns(self, times: Floats, volts: Floats, amps: Floats) -> Iterable[Value]:
        """`_inputs` for a block, a group at a time where it can be, so that few arrays are held at once."""
        past = BlockPast(self.kept)
        if self._plain or self._pick:
            return self._inputs(past, times, volts, amps)
        view = self.view(past, times, volts, amps)
        return (column for group in self._groups for column in group(view).values())

    def _inputs(self, past: Past, time_s: Value, volts: Value, amps: Value) -> Sequence[Value]:
        view = self.view(past, time_s, volts, amps)  # a plain model tracks it too, for the model that may follow
        if self._plain:
            return plain_inputs(past, time_s, volts, amps)
        values: list[Value] = []
        for group in self._groups:
            values += group(view).values()
        return self._pick(values) if self._pick else values


def _last_row(columns: Scales | Habits) -> list[float]:
    return [float(column[-1]) for column in astuple(columns)]


def _row_blocks(count: int) -> Iterator[slice]:
    return (slice(start, min(start + BLOCK_ROWS, count)) for start in range(0, count, BLOCK_ROWS))
