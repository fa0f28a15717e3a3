"""From the MLP's outputs to the probability of battery.

A history model has two outputs: the log rates at which the grid gives way to the battery, and the battery to the
grid. They drive a two-state Markov chain, so with both rates low the belief stays where it is.
"""

from .past import Past, Value

MAX_LOG_RATE = 30.0


def chain(past: Past, to_battery: Value, to_grid: Value, samples: Value = 1.0) -> tuple[Value, Value, Value]:
    """Where the belief is heading, the share of the way that it goes in so many samples, and the sum of the rates."""
    up = past.exp(past.larger(past.smaller(to_battery, MAX_LOG_RATE), -MAX_LOG_RATE))
    down = past.exp(past.larger(past.smaller(to_grid, MAX_LOG_RATE), -MAX_LOG_RATE))
    rate = (up + down) * samples
    return up / (up + down), -past.expm1(-rate), rate


def logistic(past: Past, log_odds: Value) -> Value:
    """A plain model has one output, and no memory."""
    return 1 / (1 + past.exp(past.smaller(-log_odds, MAX_LOG_RATE)))
