"""Readings in, states out: the inputs, the MLP, the belief and the decision."""

import json
import zlib
from typing import Any

import numpy as np

from ..drivers.reading import Measures, State
from ..drivers.recording import Floats, States
from .belief import plain_odds, rates, update
from .inputs.past import BlockPast, Kept, Past, Value
from .inputs.stream import PLAIN, InputStream
from .modelfile import Model
from .recurrence import latch

UNDECIDED = 0.5
# The state changes at once when the other one reaches the model's threshold. While the other stays merely the likelier,
# the threshold sinks, so that doubt neither chatters nor holds a poor guess for hours.
LEAST_THRESHOLD, PATIENCE_S = 0.6, 1800.0
LEAST_DOUBT = 1e-9  # keeps the odds above zero and finite
TILE_ROWS = 1024  # at a time through the network, so that each layer's values stay in the cache


def input_stream(model: Model, measures: Measures) -> InputStream:
    return InputStream(model.inputs, model.reads_as or measures, model.site)


class Detector:
    """`step` and `run` give the same answers and can be mixed. No answer depends on a later reading."""

    def __init__(self, model: Model, measures: Measures | None = None, memory: Any = None) -> None:
        """`measures` is by default the model's own. For a sensor that it does not serve, every state is unknown."""
        self.model = model
        measures = measures or model.measures[0]
        self._serves = model.serves(measures)
        self._stream = input_stream(model, measures)
        self._plain = model.inputs == PLAIN
        self._inputs, self._network = model.network.for_one_sample()
        self._state = State.UNKNOWN
        self._kept: Kept = {}
        self._recall(memory)

    def step(self, time_s: float, volts: float, amps: float) -> tuple[State, float]:
        """The state, and the probability of battery."""
        self._stream.one(time_s, volts, amps, self._inputs)
        if not self._serves:  # it has still got to know the site, for the model that is being learned
            return State.UNKNOWN, UNDECIDED
        belief, sure = self._belief(Past(self._kept), time_s, self._network().tolist())
        if sure or self._state is State.UNKNOWN:
            self._state = State.BATTERY if belief > UNDECIDED else State.GRID
        return self._state, belief

    def run(self, times: Floats, volts: Floats, amps: Floats) -> tuple[States, Floats]:
        states, beliefs = np.full(len(times), State.UNKNOWN, np.int8), np.full(len(times), UNDECIDED)
        for rows, inputs in self._stream.blocks(times, volts, amps):
            if self._serves:
                states[rows], beliefs[rows] = self.decide(times[rows], inputs)
        return states, beliefs

    def decide(self, times: Floats, inputs: Value) -> tuple[States, Floats]:
        """The rest of `run`, for a block of inputs that are already worked out."""
        tiles = (inputs[start : start + TILE_ROWS] for start in range(0, len(inputs), TILE_ROWS))
        outputs = np.concatenate([*map(self.model.network, tiles)]).T.astype(np.float64, order="C")
        beliefs, sure = self._belief(BlockPast(self._kept), times, outputs)
        sure[0] |= self._state is State.UNKNOWN
        states = latch(beliefs > UNDECIDED, sure, self._state).astype(np.int8)
        self._state = State(states[-1])
        return states, beliefs

    def believe(self, state: State, probability: float) -> None:
        """Go on from this state and this probability of battery, whatever the readings so far have shown."""
        if self._serves:
            probability = min(max(probability, LEAST_DOUBT), 1 - LEAST_DOUBT)
            self._state = state
            self._kept.update(odds=probability / (1 - probability), likelier=float(probability > UNDECIDED))
            self._kept.pop("turn_time_s", None)

    def belief(self) -> tuple[State, float]:
        """What `believe` would take to change nothing."""
        odds = self._kept.get("odds", 1.0)
        return self._state, odds / (1 + odds)

    def memory(self) -> list[Any]:
        """What another detector, with any model, needs to go on from here. It is plain JSON."""
        values = [int(self._state), _shortened(self._kept), _shortened(self._stream.kept)]
        return [_checksum(values), *values]

    def _belief(self, past: Past, time_s: Value, outputs: Value) -> tuple[Value, Value]:
        """The probability of battery, and whether it is enough to go by."""
        if self._plain or self.model.perceptron:
            odds = plain_odds(past, (outputs[0] >= 0) * 200.0 - 100 if self.model.perceptron else outputs[0])
            past.before("odds", odds)  # for a model with history that may take over
        else:
            odds = past.ratio("odds", *update(past, *rates(past, outputs)).ratio())
        likelier = 1.0 * (odds > 1)
        lasted_s = abs(time_s - past.hold("turn_time_s", time_s, likelier != past.before("likelier", likelier)))
        belief, threshold = odds / (1 + odds), self.model.threshold
        threshold -= (threshold - LEAST_THRESHOLD) * past.smaller(lasted_s / PATIENCE_S, 1.0)
        return belief, abs(belief - UNDECIDED) >= threshold - UNDECIDED

    def _recall(self, memory: Any) -> None:
        match memory:
            case [checksum, -1 | 0 | 1 as state, dict(own), dict(stream)] if checksum == _checksum(memory[1:]):
                self._stream.kept = _shortened(stream)
                if self._serves:
                    self._state, self._kept = State(state), _shortened(own)


def _shortened(kept: Kept) -> Kept:
    """A copy with fewer digits, since it is written to the card every minute."""
    return {name: value if name.endswith("time_s") else _rounded(value) for name, value in kept.items()}


def _rounded(value: Any) -> Any:
    return [_rounded(item) for item in value] if isinstance(value, list) else float(f"{value:.6g}")


def _checksum(values: list[Any]) -> int:
    return zlib.crc32(json.dumps(values).encode())
