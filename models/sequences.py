"""What a history model learns from: labelled readings in order, with the calm stretches thinned out.

The loss is on the belief, and its slope flows back along the chain. So a wrong hour blames the step that was misread
at its start, and unlabelled rows still carry the belief from one label to the next.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..drivers.reading import Measures
from ..drivers.recording import Recording, States
from .belief import HIGHEST, LOWEST, rates, update
from .days import Days, day_of
from .evaluation import row_seconds, usual_interval_s
from .features import CLOCK, GAP, GROUPS, IS_LOAD, STEP, STEP_OVER_NOISE, VOLTS_STEP, Features, Matrix, Site
from .fitting import Batch
from .mlp import Array, Network
from .past import BlockPast, scan

CALM_EVERY_S = 240
LEAD_IN_S = 4 * 3600  # of unlabelled rows before a label, where the cause of a wrong belief may lie
RUN_ROWS = 256
MAX_SITE_ROWS = 40_000

# Slow inputs say which plant and which day a run is from. Random shifts stop the MLP learning those by heart.
_SLOW = ("unrest", "time of day", "scales")
SHIFTS = np.array([0.15 if name in _SLOW else 0.01 for name, n in GROUPS["history"].items() for _ in range(n)], "f4")
SHIFTS[CLOCK] = SHIFTS[IS_LOAD] = 0


class Examples(NamedTuple):
    inputs: NDArray[np.float16]
    states: States
    weights: Matrix  # in the loss; zero without a label
    samples: Matrix  # how many readings each row stands for
    starts: NDArray[np.bool_]  # where the belief starts afresh
    days: Days

    @staticmethod
    def join(parts: Iterable["Examples"]) -> "Examples":
        return Examples._make(map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: slice | NDArray[np.bool_]) -> "Examples":
        return Examples._make(column[rows] for column in self)

    def only(self, rows: NDArray[np.bool_]) -> "Examples":
        """The same, with no loss on the other rows."""
        return self._replace(weights=self.weights * rows)


def site_examples(recordings: Sequence[Recording], measures: Measures, site: Site | None) -> Examples:
    """If there are too many, the newest."""
    parts: deque[Examples] = deque()
    count = 0
    for recording in sorted(recordings, key=lambda part: part.times[0]):
        for part in thin(recording, measures, site):
            parts.append(part)
            count += len(part.states)
            while count > MAX_SITE_ROWS:
                count -= len(parts.popleft().states)
    examples = Examples.join(parts)
    examples.starts[0] = True
    return examples


def thin(recording: Recording, measures: Measures, site: Site | None) -> Iterator[Examples]:
    """Keep each reading near a step or a switch, and one for each few calm minutes."""
    seconds = row_seconds(recording.times)
    every = int(np.clip(CALM_EVERY_S / max(usual_interval_s(recording.times), 1), 1, 100))
    labelled = recording.states >= 0
    label_times = np.append(recording.times[np.diff(labelled, prepend=False) & labelled], np.inf)  # where runs begin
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
        until_label_s = label_times[np.searchsorted(label_times, times[kept])] - times[kept]
        wanted = (states[kept] >= 0) | (until_label_s <= LEAD_IN_S)
        starts = np.append(fresh, ~wanted[:-1])
        fresh = not wanted[-1]
        kept = kept[wanted]
        yield Examples(
            inputs[kept].astype(np.float16, order="C"),
            states[kept],
            weights[wanted].astype(np.float32),
            samples[wanted].astype(np.float32),
            starts[wanted],
            day_of(times[kept]),
        )


def _eventful(inputs: Matrix, measures: Measures) -> NDArray[np.bool_]:
    eventful = (np.abs(inputs[:, STEP]) > 0.2) & (np.abs(inputs[:, STEP_OVER_NOISE]) > 0.8) | (inputs[:, GAP] > 0.4)
    if measures in ("discharge", "magnitude"):
        eventful |= np.abs(inputs[:, VOLTS_STEP]) > 0.45
    return eventful


def _spread(marks: NDArray[np.bool_], before: int, after: int) -> NDArray[np.bool_]:
    return np.convolve(marks, np.ones(before + 1 + after))[before : before + len(marks)] > 0


class Sequences:
    """Batches of short runs. Each starts from the odds that its first row had when it was last seen."""

    def __init__(self, examples: Examples, runs: int = 8, blur: bool = False) -> None:
        self.examples, self._runs, self._blur = examples, runs, blur
        self._length = min(RUN_ROWS, len(examples.states))
        self.odds = np.choose(examples.states + 1, np.array([1, 0.01, 100]))

    def batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        count, length = len(self.odds), self._length
        firsts = np.clip(np.arange(-rng.integers(length), count, length, dtype=np.intp), 0, count - length)
        for group in np.array_split(rng.permutation(firsts), max(len(firsts) // self._runs, 1)):
            rows = (group[:, None] + np.arange(length)).ravel()
            inputs = self.examples.inputs.take(rows, axis=0).astype(np.float32)
            if self._blur:
                shifts = SHIFTS * rng.standard_normal((len(group), 1, len(SHIFTS)), np.float32)
                inputs.reshape(len(group), length, -1)[:] += shifts
            yield Batch(inputs, partial(self.loss, rows, length))

    def refresh(self, network: Network) -> float:
        """Work out the odds from end to end, and return the mean loss."""
        total = 0.0
        for first in range(0, len(self.odds), 4096):
            rows = np.arange(first, min(first + 4096, len(self.odds)))
            total += len(rows) * self.loss(rows, len(rows), network(self.examples.inputs[rows].astype(np.float32)))[0]
        return total / len(self.odds)

    def loss(self, rows: NDArray[np.intp], length: int, outputs: Array) -> tuple[float, Array]:
        """The mean cross-entropy of the beliefs, and its slope at each output."""
        examples, past = self.examples, BlockPast()
        samples, starts = examples.samples[rows], examples.starts[rows]
        up, down, for_battery, for_grid = (rate * samples for rate in rates(past, outputs.T.astype(float, order="C")))
        *_, lean, speed, reach = step = update(past, up, down, for_battery, for_grid)
        a, b, c, d = step.ratio()

        # Where a run begins, the map ignores the row before it and starts from the odds that are on record.
        cut = np.union1d(np.flatnonzero(starts), np.arange(0, len(rows), length))
        given = np.where(starts[cut], 1.0, self.odds[rows[cut] - 1])
        a[cut] = b[cut] = a[cut] * given + b[cut]
        c[cut] = d[cut] = c[cut] * given + d[cut]
        self.odds[rows] = odds = past.ratio(a, b, c, d)
        previous = np.roll(odds, 1)
        previous[cut] = given

        # Backwards, in log odds: each row is blamed for its own error and for what it handed on.
        a, b, c, d = step.ratio()
        per_top, per_bottom = 1 / (a * previous + b), 1 / (c * previous + d)
        carry = previous * (a * per_top - c * per_bottom)
        carry[cut] = 0
        weights, battery = examples.weights[rows] / len(rows), examples.states[rows] == 1
        right = np.where(battery, odds, 1) / (1 + odds)
        error = np.where(battery, right - 1, 1 - right) * weights
        blame = scan(np.append(0, carry[:0:-1]), error[::-1], 0.0)[::-1]
        by_reach = (lean * previous + up) * per_top + (lean - down * previous) * per_bottom
        by_speed_squared = by_reach * ((1 - reach) / speed**2 - reach**2) / 2
        by_evidence = reach * (previous * per_top + per_bottom) / 2 + by_speed_squared * lean
        by_up = reach * per_top + by_speed_squared * down + by_evidence
        by_down = -reach * previous * per_bottom + by_speed_squared * up - by_evidence
        slopes = np.column_stack([by_up * up, by_down * down, by_evidence * for_battery, -by_evidence * for_grid])
        slopes *= blame[:, None]
        # An output past its limit is only ever pulled back. Subnormal numbers would be slow to multiply.
        slopes *= np.where(slopes > 0, outputs > LOWEST, outputs < HIGHEST) & (np.abs(slopes) > 1e-20)
        return -float(weights @ np.log(right)), slopes.astype(outputs.dtype)
