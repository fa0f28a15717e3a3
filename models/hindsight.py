"""The source as it looks afterwards: a switch that hid among clouds is plain once the evening's drain shows."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..drivers.reading import Measures, State
from ..drivers.recording import Floats, Recording, States
from .belief import Update, rates, update
from .evaluation import row_seconds
from .inputs.both_ways import Piece, pieces_both_ways
from .inputs.past import BlockPast
from .modelfile import Model, pretrained
from .recurrence import latch, scan_ratio

# Real sites stray from the simulator, and on measured logs the log odds are better calibrated when scaled by this.
TEMPERING = 0.75
# A spell on the grid is in doubt if the battery gave this share of the pump's power for this long.
DRAINING, LEAST_DRAIN_S = 0.7, 15 * 60


class Settled(NamedTuple):
    readings: Recording
    states: States
    probabilities: Floats  # of battery


def settle(recordings: Iterable[Recording], measures: Measures) -> Iterator[Settled]:
    """`recordings` are the parts of one log, in time order. Only a few days are held at once."""
    model = pretrained("hindsight", measures)
    odds, state = 1.0, State.UNKNOWN
    for current, following in pairwise(chain(_updates(recordings, measures, model), [None])):
        assert current
        (piece, units, _), steps = current
        ahead = steps if following is None else Update(*np.concatenate([steps, following[1]], axis=1))
        past_odds = scan_ratio(*ahead.ratio(), odds)
        future_odds = np.append(scan_ratio(*ahead.backwards().ratio(), 1.0)[-2::-1], 1.0)
        probabilities = 1 - 1 / (1 + (past_odds * future_odds) ** TEMPERING)
        states = _decide(probabilities, state, model.threshold)
        odds, state = float(past_odds[len(piece) - 1]), State(states[len(piece) - 1])
        states, probabilities = states[: len(piece)], probabilities[: len(piece)]
        if units.known:
            probabilities[_contradicted(piece, states, units.pump)] = 0.5
        yield Settled(piece, states, probabilities)


def _updates(recordings: Iterable[Recording], measures: Measures, model: Model) -> Iterator[tuple[Piece, Update]]:
    past = BlockPast()
    for piece in pieces_both_ways(recordings, model.inputs, measures):
        outputs = np.concatenate([*map(model.network, piece.blocks)]).T.astype(np.float64, order="C")
        yield piece, update(past, *rates(past, outputs))


def _decide(probabilities: Floats, before: State, threshold: float) -> States:
    """The likelier state, but a spell that never reaches the threshold is no spell. So doubt does not chatter."""
    likelier = (probabilities > 0.5).astype(np.int8)
    starts = np.append(0, np.flatnonzero(np.diff(likelier)) + 1)
    surest = np.maximum.reduceat(np.abs(probabilities - 0.5), starts)
    stands = surest >= threshold - 0.5
    first = likelier[starts[np.argmax(stands)]] if before is State.UNKNOWN else before
    states: States = np.repeat(latch(likelier[starts], stands, first), np.diff(starts, append=len(likelier)))
    return states.astype(np.int8)


def _contradicted(readings: Recording, states: States, pump_watts: float) -> NDArray[np.bool_]:
    """The rows of each spell that the readings plainly contradict, as they can at a site unlike the simulated ones."""
    against = (states == State.GRID) & (-readings.amps * readings.volts > DRAINING * pump_watts)
    spells = np.cumsum(np.diff(states, prepend=states[0]) != 0)
    return (np.bincount(spells, against * row_seconds(readings.times)) >= LEAST_DRAIN_S)[spells]
