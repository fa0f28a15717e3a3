"""What a history model learns from: labelled readings in order, with the calm stretches thinned out.

The loss is on the belief, and its slope flows back along the chain. So a wrong hour blames the step that was misread
at its start, and unlabelled rows still carry the belief from one label to the next.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..drivers.reading import Measures
from ..drivers.recording import Floats, Recording, States
from .belief import chain
from .evaluation import row_seconds, usual_interval_s
from .features import DAY_S, Features, Matrix, Site
from .fitting import Batch
from .mlp import Array, Network
from .past import BlockPast, scan

CALM_EVERY_S = 240
LEAD_IN_S = 4 * 3600  # of unlabelled rows before a label, where the cause of a wrong belief may lie
RUN_ROWS = 256
TINY = 1e-7


class Examples(NamedTuple):
    inputs: NDArray[np.float16]
    states: States
    weights: Matrix  # in the loss; zero without a label
    samples: Matrix  # how many readings each row stands for
    starts: NDArray[np.bool_]  # where the belief starts afresh
    days: NDArray[np.int32]

    @staticmethod
    def join(parts: Iterable["Examples"]) -> "Examples":
        return Examples(*map(np.concatenate, zip(*parts, strict=True)))  # type: ignore[arg-type]


def thin(recording: Recording, measures: Measures, site: Site | None) -> Iterator[Examples]:
    """Keep each reading near a step or a switch, and one for each few calm minutes."""
    seconds = row_seconds(recording.times)
    every = int(np.clip(CALM_EVERY_S / max(usual_interval_s(recording.times), 1), 1, 100))
    label_times = np.append(recording.times[recording.states >= 0], np.inf)
    fresh = True
    for rows, inputs in Features("history", measures, site).blocks(recording.times, recording.volts, recording.amps):
        times, states = recording.times[rows], recording.states[rows]
        switching = _spread(np.diff(states, prepend=recording.states[max(rows.start - 1, 0)]) != 0, 1, 8)
        keep = _spread(_eventful(inputs, measures), 1, 3) | switching
        keep[every - 1 :: every] = keep[-1] = True
        keep[:8] |= rows.start == 0
        kept = np.flatnonzero(keep)
        samples = np.diff(kept, prepend=-1)
        minutes = np.diff(np.cumsum(seconds[rows])[kept], prepend=0) / 60
        weights = (states[kept] >= 0) * (0.5 + np.minimum(minutes, 6) / 4 + 1.0 * switching[kept])
        wanted = label_times[np.searchsorted(label_times, times[kept])] - times[kept] <= LEAD_IN_S
        starts = np.append(fresh, ~wanted[:-1])
        fresh = not wanted[-1]
        kept = kept[wanted]
        yield Examples(
            inputs[kept].astype(np.float16, order="C"),
            states[kept],
            weights[wanted].astype(np.float32),
            samples[wanted].astype(np.float32),
            starts[wanted],
            (times[kept] // DAY_S).astype(np.int32),
        )


def _eventful(inputs: Matrix, measures: Measures) -> NDArray[np.bool_]:
    eventful = (np.abs(inputs[:, 5]) > 0.2) | (inputs[:, 50] > 0.4)
    if measures == "discharge":
        eventful |= np.abs(inputs[:, 16]) > 0.4
    return eventful


def _spread(marks: NDArray[np.bool_], before: int, after: int) -> NDArray[np.bool_]:
    return np.convolve(marks, np.ones(before + 1 + after))[before : before + len(marks)] > 0


class Sequences:
    """Batches of short runs. Each starts from the belief that its first row had when it was last seen."""

    def __init__(self, examples: Examples, runs: int = 8) -> None:
        self.examples, self._runs = examples, runs
        self._length = min(RUN_ROWS, len(examples.states))
        self._beliefs = np.choose(examples.states + 1, np.array([0.5, 0.01, 0.99], np.float32))

    def batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        count, length = len(self._beliefs), self._length
        firsts = np.clip(np.arange(-rng.integers(length), count, length), 0, count - length)
        for group in np.array_split(rng.permutation(firsts), max(len(firsts) // self._runs, 1)):
            rows = (group[:, None] + np.arange(length)).ravel()
            yield Batch(self.examples.inputs[rows].astype(np.float32), partial(self.loss, rows, length))

    def refresh(self, network: Network) -> Floats:
        """Work out the beliefs from end to end, and return each row's loss."""
        losses = []
        for first in range(0, len(self._beliefs), 4096):
            rows = np.arange(first, min(first + 4096, len(self._beliefs)))
            outputs = network(self.examples.inputs[rows].astype(np.float32))
            losses.append(-np.log(self._forward(rows, len(rows), outputs)[-1]))
        return np.concatenate(losses)

    def loss(self, rows: NDArray[np.intp], length: int, outputs: Array) -> tuple[float, Array]:
        """The mean cross-entropy of the beliefs, and its slope at each output."""
        target, share, rate, carry, previous, right = self._forward(rows, length, outputs)
        weights = self.examples.weights[rows] / len(rows)
        direct = np.where(self.examples.states[rows] == 1, -weights, weights) / right
        blame = scan(np.append(0, carry[:0:-1]), direct[::-1], 0.0)[::-1]
        by_rate, by_balance = (1 - share) * rate * (target - previous), share * target * (1 - target)
        slopes = np.column_stack([by_rate * target + by_balance, by_rate * (1 - target) - by_balance])
        slopes *= blame[:, None]
        slopes[np.abs(slopes) < 1e-20] = 0  # subnormal numbers are slow to multiply
        return -float(weights @ np.log(right)), slopes.astype(outputs.dtype)

    def _forward(self, rows: NDArray[np.intp], length: int, outputs: Array) -> tuple[Floats, ...]:
        to_battery, to_grid = outputs.T.astype(np.float64, order="C")
        target, share, rate = chain(BlockPast(), to_battery, to_grid, self.examples.samples[rows])
        starts = self.examples.starts[rows]
        cut = starts.copy()
        cut[::length] = True
        given = np.where(starts, 0.5, self._beliefs[rows - 1]) * cut
        carry = (1 - share) * ~cut
        beliefs = scan(carry, share * target + (1 - share) * given, 0.0)
        self._beliefs[rows] = beliefs
        previous = np.where(cut, given, np.roll(beliefs, 1))
        right = np.where(self.examples.states[rows] == 1, beliefs, 1 - beliefs) + TINY
        return target, share, rate, carry, previous, right
