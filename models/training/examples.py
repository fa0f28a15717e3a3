"""What a history model learns from: readings in order as its inputs, with the calm stretches thinned out."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...drivers.reading import UNSIGNED, Measures
from ...drivers.recording import Recording, States
from ..evaluation import row_seconds, usual_interval_s
from ..inputs.stream import Matrix, Names
from .days import Days, day_of

CALM_EVERY_S = 300
STEP_ROWS = 4  # after a step, by when it has passed through the inputs
LEAD_IN_S = 4 * 3600  # of unlabelled rows before a label, where the cause of a wrong belief may lie
LEVELS = 127  # an input lies within -1 to 1, and is kept in one byte


class Examples(NamedTuple):
    inputs: NDArray[np.int8]
    targets: Matrix  # the probability of battery
    weights: Matrix  # in the loss; zero without a label
    samples: Matrix  # how many readings each row stands for
    starts: NDArray[np.bool_]  # where the belief starts afresh
    days: Days

    @staticmethod
    def join(parts: Iterable["Examples"]) -> "Examples":
        return Examples._make(map(np.concatenate, zip(*parts, strict=True)))

    @property
    def size(self) -> int:
        return len(self.targets)

    def take(self, rows: slice | NDArray[np.bool_]) -> "Examples":
        return Examples._make(column[rows] for column in self)

    def only(self, shares: NDArray[Any]) -> "Examples":
        """The same, with a share of each row's loss: none where it is False."""
        return self._replace(weights=self.weights * shares.astype(np.float32))

    def last(self, count: int) -> "Examples":
        examples = Examples.join([self.take(slice(-count, None))])  # a copy, which lets go of the rest
        examples.starts[0] = True
        return examples

    def inputs_of(self, rows: slice | NDArray[np.intp]) -> Matrix:
        inputs: Matrix = np.multiply(self.inputs[rows], 1 / LEVELS, dtype=np.float32)
        return inputs


def thin(
    recording: Recording, blocks: Iterable[Matrix], names: Names, measures: Measures, owners: States | None = None
) -> Iterator[tuple[NDArray[np.intp], Examples]]:
    """Keep each reading near a step, and one for each few calm minutes.

    The choice ignores the true switches. Otherwise the MLP would learn that a row which was kept means a switch.

    `blocks` hold every reading's inputs. For each, this gives the rows that it kept, and their examples. Both ends of
    each labelled stretch are kept too, and of each in `owners`, where the states are not all the owner's.
    """
    seconds = row_seconds(recording.times)
    labelled = recording.states >= 0
    label_times = np.append(recording.times[np.diff(labelled, prepend=False) & labelled], np.inf)  # where runs begin
    label_edges = np.diff(labelled, prepend=labelled[:1])
    if owners is not None:
        label_edges |= np.diff(owners >= 0, prepend=owners[:1] >= 0)
    fresh, rows = True, slice(0, 0)
    for inputs in blocks:
        rows = slice(rows.stop, rows.stop + len(inputs))
        times, states = recording.times[rows], recording.states[rows]
        every = int(np.clip(CALM_EVERY_S / max(usual_interval_s(times), 1), 1, 100))
        keep = _spread(_eventful(dict(zip(names, inputs.T, strict=True)), measures) | label_edges[rows], 1, STEP_ROWS)
        keep[every - 1 :: every] = keep[-1] = True
        keep[:8] |= rows.start == 0
        kept = np.flatnonzero(keep)
        minutes = np.diff(np.cumsum(seconds[rows])[kept], prepend=0) / 60
        weights = (states[kept] >= 0) * (0.5 + np.minimum(minutes, 6) / 3)
        until_label_s = label_times[np.searchsorted(label_times, times[kept])] - times[kept]
        wanted = (states[kept] >= 0) | (until_label_s <= LEAD_IN_S)
        yield (
            rows.start + kept[wanted],
            Examples(
                np.rint(inputs[kept] * LEVELS).astype(np.int8, order="C"),
                np.where(states[kept] < 0, 0.5, states[kept]).astype(np.float32),
                weights.astype(np.float32),
                np.diff(kept, prepend=-1).astype(np.float32),
                np.append(fresh, ~wanted[:-1]),
                day_of(times[kept]),
            ).take(wanted),
        )
        fresh = not wanted[-1]


def _eventful(inputs: dict[str, Matrix], measures: Measures) -> NDArray[np.bool_]:
    eventful: NDArray[np.bool_] = (np.abs(inputs["steps.pumps_1"]) > 0.28) & (np.abs(inputs["steps.surprise_1"]) > 0.8)
    eventful |= inputs["sensor.gap"] > 0.4
    if measures in UNSIGNED:
        eventful |= np.abs(inputs["steps.sags_1"]) > 0.45
    return eventful


def _spread(marks: NDArray[np.bool_], before: int, after: int) -> NDArray[np.bool_]:
    return np.convolve(marks, np.ones(before + 1 + after))[before : before + len(marks)] > 0
