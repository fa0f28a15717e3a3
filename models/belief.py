"""From the MLP's outputs to the odds of battery.

A history model's four outputs drive a Bayesian filter over the two states. They are the logs of four rates: at which
the grid gives way to the battery, the battery gives way to the grid, evidence comes for the battery, and evidence
comes for the grid. With all four low, the odds stay as they are. Evidence sways an open question far more than a
settled one. Hindsight runs the same filter from both ends, and multiplies the two odds.
"""

from collections.abc import Iterable
from typing import NamedTuple

from .inputs.past import Past, Value

OUTPUTS = 4
LOWEST, HIGHEST = -20.0, 3.0  # of an output
CALM = -6.0  # where training starts the outputs: rates so low that the odds hardly move
ONE = 1 + 1e-9  # the excess keeps rounding from making any odds zero
MAX_LOG_ODDS = 20.0


class Update(NamedTuple):
    """The filter's equation for the odds, `y' = up + 2 * lean * y - down * y**2`, solved over one sample.

    The solution is exact, so rates n times as high do just what n such samples would. Training relies on that.
    """

    up: Value  # the rate from grid to battery
    down: Value  # and back
    lean: Value  # half of the net rate towards the battery, evidence included
    speed: Value  # sqrt(lean**2 + up * down): how fast the odds settle
    reach: Value  # tanh(speed) / speed, which is near 1 while the rates are low

    def ratio(self) -> tuple[Value, Value, Value, Value]:
        """As the terms of `Past.ratio`."""
        up, down, lean, _, reach = self
        return ONE + reach * lean, reach * up, reach * down, ONE - reach * lean

    def backwards(self) -> "Update":
        """The same for arrays, from the last sample to the first."""
        return Update(self.down[::-1], self.up[::-1], self.lean[::-1], self.speed[::-1], self.reach[::-1])


def rates(past: Past, outputs: Iterable[Value]) -> list[Value]:
    return [past.exp(past.within(output, LOWEST, HIGHEST)) for output in outputs]


def update(past: Past, up: Value, down: Value, for_battery: Value, for_grid: Value) -> Update:
    lean = (up - down + for_battery - for_grid) / 2.0
    speed = (lean * lean + up * down) ** 0.5
    return Update(up, down, lean, speed, past.tanh(speed) / speed)


def plain_odds(past: Past, log_odds: Value) -> Value:
    """A plain model has one output, and no memory."""
    return past.exp(past.within(log_odds, -MAX_LOG_ODDS, MAX_LOG_ODDS))
