"""Readings in, states out: the features, the MLP, the belief and the decision."""

import struct
import zlib
from typing import Any

import numpy as np

from ..drivers.reading import Measures, State
from ..drivers.recording import Floats, States
from .belief import plain_odds, rates, update
from .features import Features
from .modelfile import VERSION, Model
from .past import BlockPast, Past, Value, latch

# The state changes once the other one is this likely, so that a belief near a half does not chatter.
SURE = 0.6
UNDECIDED = 0.5


class Detector:
    """`step` and `run` give the same answers and can be mixed. No answer depends on a later reading."""

    def __init__(self, model: Model, measures: Measures = "net", memory: Any = None) -> None:
        self.model = model
        self._serves = model.serves(measures)
        self._features = Features(model.inputs, model.reads_as or measures, model.site)
        self._inputs, self._network = model.network.for_one_sample()
        self._state, self._odds = State.UNKNOWN, 1.0
        if self._serves:
            self._recall(memory)

    def step(self, time_s: float, volts: float, amps: float) -> tuple[State, float]:
        """The state, and the probability of battery."""
        if not self._serves:
            return State.UNKNOWN, UNDECIDED
        self._features.one(time_s, volts, amps, self._inputs)
        self._odds = odds = self._next_odds(Past((self._odds,)), self._network().tolist())
        belief = odds / (1 + odds)
        if belief >= SURE or belief <= 1 - SURE or self._state is State.UNKNOWN:
            self._state = State.BATTERY if belief > UNDECIDED else State.GRID
        return self._state, belief

    def run(self, times: Floats, volts: Floats, amps: Floats) -> tuple[States, Floats]:
        states, beliefs = np.full(len(times), State.UNKNOWN, np.int8), np.full(len(times), UNDECIDED)
        if self._serves:
            for rows, inputs in self._features.blocks(times, volts, amps):
                states[rows], beliefs[rows] = self.decide(inputs)
        return states, beliefs

    def decide(self, inputs: Value) -> tuple[States, Floats]:
        """The rest of `run`, for a block of inputs that are already worked out."""
        outputs = self.model.network(inputs).T.astype(np.float64, order="C")
        odds = self._next_odds(BlockPast((self._odds,)), outputs)
        beliefs = odds / (1 + odds)
        sure = (beliefs >= SURE) | (beliefs <= 1 - SURE)
        sure[0] |= self._state is State.UNKNOWN
        states = latch(beliefs > UNDECIDED, sure, self._state).astype(np.int8)
        self._state, self._odds = State(states[-1]), float(odds[-1])
        return states, beliefs

    def memory(self) -> list[Any]:
        """What another detector, with any model, needs to go on from here. It is plain JSON."""
        time_s, rest = self._features.kept[:1], self._features.kept[1:]
        values = [int(self._state), float(self._odds), *map(float, time_s), *(float(f"{x:.7g}") for x in rest)]
        return [_seal(values), *values]

    def _next_odds(self, past: Past, outputs: Value) -> Value:
        if self.model.perceptron:
            return plain_odds(past, (outputs[0] >= 0) * 200.0 - 100)
        if self.model.inputs == "plain":
            return plain_odds(past, outputs[0])
        return past.ratio(*update(past, *rates(past, outputs)).ratio())

    def _recall(self, memory: Any) -> None:
        match memory:
            case [seal, 0 | 1 as state, odds, *kept] if seal is not None and seal == _seal([state, odds, *kept]):
                self._state, self._odds, self._features.kept = State(state), odds, kept


def _seal(values: list[float]) -> int | None:
    """A checksum, which a memory fails if it is damaged or comes from another version of the features."""
    try:
        return zlib.crc32(struct.pack(f"<{len(values)}d", *values), VERSION)
    except struct.error:
        return None
