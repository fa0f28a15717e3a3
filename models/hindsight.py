"""The source as it looks afterwards: a switch that hid among clouds is plain once the evening's drain shows."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from ..drivers.reading import Measures, State
from ..drivers.recording import Floats, Recording, States
from .belief import Update, rates, update
from .inputs.both_ways import blocks_both_ways
from .inputs.past import BlockPast
from .modelfile import Model, pretrained
from .recurrence import latch, scan_ratio

# Real sites stray from the simulator, and on measured logs the log odds are better calibrated when scaled by this.
TEMPERING = 0.75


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
        piece, steps = current
        ahead = steps if following is None else Update(*np.concatenate([steps, following[1]], axis=1))
        past_odds = scan_ratio(*ahead.ratio(), odds)
        future_odds = np.append(scan_ratio(*ahead.backwards().ratio(), 1.0)[-2::-1], 1.0)
        probabilities = 1 - 1 / (1 + (past_odds * future_odds) ** TEMPERING)
        states = _decide(probabilities, state, model.threshold)
        odds, state = float(past_odds[len(piece) - 1]), State(states[len(piece) - 1])
        yield Settled(piece, states[: len(piece)], probabilities[: len(piece)])


def _updates(recordings: Iterable[Recording], measures: Measures, model: Model) -> Iterator[tuple[Recording, Update]]:
    past = BlockPast()
    for piece, blocks in blocks_both_ways(recordings, model.inputs, measures):
        outputs = np.concatenate([model.network(inputs) for _, inputs in blocks]).T.astype(np.float64, order="C")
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
