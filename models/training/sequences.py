"""The loss of a history model, on runs of examples.

It is on the belief, and its slope flows back along the chain. So a wrong hour blames the step that was misread at its
start, and unlabelled rows still carry the belief from one label to the next.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...drivers.recording import Floats
from ..belief import HIGHEST, LOWEST, Update, rates, update
from ..inputs.past import BlockPast
from ..inputs.stream import Matrix, Names
from ..mlp import Array, Network
from ..recurrence import scan, scan_ratio
from .examples import Examples
from .optimisers import Batch

RUN_ROWS = 256
REFRESH_ROWS = 4096
# These say which plant and which day a run is from. Random shifts stop the MLP learning those by heart.
SLOW_INPUTS = ("routine.", "sun.", "unrest.", "sensor.volts", "sensor.sag", "sensor.range", "sensor.pace")


def shift_sizes(names: Names) -> Matrix:
    return np.array([0.08 * name.startswith(SLOW_INPUTS) * (".is_" not in name) for name in names], np.float32)


class Sequences:
    """Batches of short runs. Each starts from the odds that its first row had when it was last seen.

    With `both_ways`, as for hindsight, the belief also takes in the rows that follow.
    """

    def __init__(
        self, examples: Examples, runs: int = 8, shifts: Matrix | None = None, both_ways: bool = False
    ) -> None:
        self.examples, self._runs, self._shifts = examples, runs, shifts
        self._length = min(RUN_ROWS, examples.size)
        self.odds = (examples.targets + 0.01) / (1.01 - examples.targets)
        self._future_odds = np.ones_like(self.odds) if both_ways else None

    def batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        count, length = self.examples.size, self._length
        firsts = np.clip(np.arange(-rng.integers(length), count, length, dtype=np.intp), 0, count - length)
        for group in np.array_split(rng.permutation(firsts), max(len(firsts) // self._runs, 1)):
            rows = (group[:, None] + np.arange(length)).ravel()
            inputs = self.examples.inputs_of(rows)
            if self._shifts is not None:
                shifts = self._shifts * rng.standard_normal((len(group), 1, len(self._shifts)), np.float32)
                inputs.reshape(len(group), length, -1)[:] += shifts
            yield Batch(inputs, partial(self.loss, rows, length))

    def refresh(self, network: Network) -> float:
        """Work out the odds from end to end, and return the mean loss."""
        total = 0.0
        for first in range(0, self.examples.size, REFRESH_ROWS):
            rows = np.arange(first, min(first + REFRESH_ROWS, self.examples.size))
            total += len(rows) * self.loss(rows, len(rows), network(self.examples.inputs_of(rows)))[0]
        return total / self.examples.size

    def loss(self, rows: NDArray[np.intp], length: int, outputs: Array) -> tuple[float, Array]:
        """The mean cross-entropy of the beliefs, and its slope at each output."""
        examples, past = self.examples, BlockPast()
        all_rates = np.array(rates(past, outputs.T.astype(float, order="C"))) * examples.samples[rows]
        steps = update(past, *all_rates)
        forwards = _Chain(steps, length, examples.starts[rows], self.odds[rows - 1])
        self.odds[rows] = odds = forwards.odds
        if self._future_odds is not None:
            following = (rows[::-1] + 1) % examples.size
            backwards = _Chain(steps.backwards(), length, examples.starts[following], self._future_odds[following])
            self._future_odds[rows] = backwards.odds[::-1]
            odds = odds * backwards.previous[::-1]

        weights, targets = examples.weights[rows] / len(rows), examples.targets[rows]
        errors = (odds / (1 + odds) - targets) * weights  # the slope at each row's log odds
        by_up, by_down, by_lean = forwards.slopes(errors)
        if self._future_odds is not None:
            more_down, more_up, more_lean = backwards.slopes(backwards.handed_back(errors[::-1]))[:, ::-1]
            by_up, by_down, by_lean = by_up + more_up, by_down + more_down, by_lean + more_lean
        slopes = (np.array([by_up + by_lean / 2, by_down - by_lean / 2, by_lean / 2, -by_lean / 2]) * all_rates).T
        # An output past its limit is only ever pulled back. Subnormal numbers would be slow to multiply.
        slopes *= np.where(slopes > 0, outputs > LOWEST, outputs < HIGHEST) & (np.abs(slopes) > 1e-20)
        return float(weights @ (np.log1p(odds) - targets * np.log(odds))), slopes.astype(outputs.dtype, order="C")


def beliefs(examples: Examples, network: Network) -> Matrix:
    """The probability of battery that the network gives each row."""
    sequences = Sequences(examples)
    sequences.refresh(network)
    probabilities: Matrix = sequences.odds / (1 + sequences.odds)
    return probabilities


class _Chain:
    """The filter along runs of rows, in one direction."""

    def __init__(self, steps: Update, length: int, fresh: NDArray[np.bool_], odds_on_record: Matrix) -> None:
        self._steps = steps
        # Where a run begins, the map ignores the row before it and starts from the odds that are on record.
        self._cuts = cuts = np.union1d(np.flatnonzero(fresh), np.arange(0, len(fresh), length))
        given = np.where(fresh[cuts], 1.0, odds_on_record[cuts])
        a, b, c, d = steps.ratio()
        a[cuts] = b[cuts] = a[cuts] * given + b[cuts]
        c[cuts] = d[cuts] = c[cuts] * given + d[cuts]
        self.odds = scan_ratio(a, b, c, d, 1.0)
        self.previous = np.roll(self.odds, 1)
        self.previous[cuts] = given

    def handed_back(self, at_previous: Floats) -> Floats:
        """Slopes at the odds that each row was given, as slopes at the odds of the row that gave them."""
        slopes = at_previous.copy()
        slopes[self._cuts] = 0
        return np.roll(slopes, -1)

    def slopes(self, errors: Floats) -> Floats:
        """The loss's slope at each row's `up`, `down` and `lean`. That includes its effect on the later rows."""
        (up, down, lean, speed, reach), previous = self._steps, self.previous
        a, b, c, d = self._steps.ratio()
        per_top, per_bottom = 1 / (a * previous + b), 1 / (c * previous + d)
        carry = self.handed_back(previous * (a * per_top - c * per_bottom))
        at_log_odds = scan(carry[::-1], errors[::-1], 0.0)[::-1]
        by_reach = (lean * previous + up) * per_top + (lean - down * previous) * per_bottom
        by_speed_squared = by_reach * ((1 - reach) / speed**2 - reach**2) / 2
        by_up = reach * per_top + by_speed_squared * down
        by_down = by_speed_squared * up - reach * previous * per_bottom
        by_lean = reach * (previous * per_top + per_bottom) + 2 * by_speed_squared * lean
        slopes: Floats = np.array([by_up, by_down, by_lean]) * at_log_odds
        return slopes
