"""From readings to states and flips. No clock and no I/O."""

from collections import deque
from itertools import count

from ...drivers.reading import Measures, Reading, State
from ...models.detector import Detector
from ...models.modelfile import Model
from ..store.checkpoint import Checkpoint
from ..store.flips import LOOK_BACK, SETTLING_SAMPLES, Flip

SHADOW_SAMPLES = 120  # after a swap the old model runs on for this long, to tell a switch from a change of mind


class Tracker:
    def __init__(self, model: Model, measures: Measures, checkpoint: Checkpoint, first_id: int) -> None:
        self.model, self._measures = model, measures
        self.known = checkpoint.known  # the last state that was battery or grid
        self.since_s = checkpoint.since_s
        self.state, self.probability = State.UNKNOWN, 0.5
        self.recent: deque[Reading] = deque(maxlen=LOOK_BACK + 1)
        self._detector = Detector(model, measures, checkpoint.memory)
        self._shadow, self._shadow_left = self._detector, 0
        self._since_gap = 0
        self._ids = count(first_id)

    def memory(self) -> object:
        return self._detector.memory()

    def swap(self, model: Model) -> None:
        self._shadow, self._shadow_left = self._detector, SHADOW_SAMPLES
        self.model, self._detector = model, Detector(model, self._measures, self._detector.memory())

    def step(self, reading: Reading, after_gap: bool) -> Flip | None:
        """The flip has no run yet: that is the clock's to say."""
        self._since_gap = 1 if after_gap else self._since_gap + 1
        self.recent.append(reading)
        self.state, self.probability = self._detector.step(*reading)
        old_view = self.state
        if self._shadow_left:
            self._shadow_left -= 1
            old_view = self._shadow.step(*reading)[0]
        if self.state in (self.known, State.UNKNOWN):
            return None
        first, self.known, self.since_s = self.known == State.UNKNOWN, self.state, reading.time_s
        if first:
            return None
        return Flip(
            id=next(self._ids),
            time_s=reading.time_s,
            state=self.state,
            voltage=reading.voltage,
            current=reading.current,
            probability=self.probability,
            model=self.model.id,
            cause="model" if old_view != self.state else "gap" if self._since_gap <= SETTLING_SAMPLES else "switch",
            before_v=self.recent[0].voltage,
            before_a=self.recent[0].current,
            run=0,
        )
