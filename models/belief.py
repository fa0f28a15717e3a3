"""From the MLP's outputs to the odds of battery.

A history model's four outputs drive a Bayesian filter over the two states. They are the logs of: the rate at which
the grid gives way to the battery, the rate the other way, the evidence for the battery, and that for the grid. With
all four low, the odds stay as they are. Evidence sways an open question far more than a settled one.
"""

from collections.abc import Sequence
from typing import NamedTuple

from .past import Past, Value

OUTPUTS = 4
LOWEST, HIGHEST = -20.0, 3.0  # of an output
CALM = -6.0  # where training starts the outputs
MAX_EVIDENCE = 20.0


class Update(NamedTuple):
    """What one sample does to the odds."""

    stays: Value  # the share of the belief that no switch touches
    to_battery: Value  # and where the rest goes
    to_grid: Value
    likelihood: Value  # the evidence, as a factor on the odds

    def ratio(self) -> tuple[Value, Value, Value, Value]:
        """As the terms of `Past.ratio`."""
        stays, to_battery, to_grid, likelihood = self
        return likelihood * (stays + to_battery), likelihood * to_battery, to_grid, stays + to_grid


def rates(past: Past, outputs: Sequence[Value]) -> list[Value]:
    return [past.exp(past.larger(past.smaller(output, HIGHEST), LOWEST)) for output in outputs]


def update(past: Past, up: Value, down: Value, for_battery: Value, for_grid: Value) -> Update:
    moved = -past.expm1(-up - down)
    share = moved / (up + down)
    evidence = past.larger(past.smaller(for_battery - for_grid, MAX_EVIDENCE), -MAX_EVIDENCE)
    return Update(1 - moved, up * share, down * share, past.exp(evidence))


def plain_odds(past: Past, log_odds: Value) -> Value:
    """A plain model has one output, and no memory."""
    return past.exp(past.larger(past.smaller(log_odds, MAX_EVIDENCE), -MAX_EVIDENCE))
