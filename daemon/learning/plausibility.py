"""Doubts hindsight where the readings plainly contradict it, as they can at a site unlike those of its training."""

from collections.abc import Iterable, Iterator

import numpy as np

from ...drivers.reading import Measures, State
from ...models.evaluation import row_seconds
from ...models.hindsight import Settled
from ...models.inputs.stream import InputStream

DRAINING = 0.7  # of the pump's power
LEAST_S = 15 * 60
UNSURE = 0.5  # a probability


def doubt_contradicted(pieces: Iterable[Settled], measures: Measures) -> Iterator[Settled]:
    """A spell on the grid in which the battery gave a pump's power is neither believed nor taught."""
    stream = InputStream((), measures)
    for piece in pieces:
        readings, states = piece.readings, piece.states
        units, _ = stream.knowledge(readings.times, readings.volts, readings.amps)
        if units.known:
            against = (states == State.GRID) & (-readings.amps * readings.volts > DRAINING * units.pump)
            spells = np.cumsum(np.diff(states, prepend=states[0]) != 0)
            doubted = (np.bincount(spells, against * row_seconds(readings.times)) >= LEAST_S)[spells]
            piece = piece._replace(probabilities=np.where(doubted, UNSURE, piece.probabilities))
        yield piece
