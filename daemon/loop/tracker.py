"""From readings to states and flips. No clock and no I/O."""

from collections import deque
from collections.abc import Collection
from itertools import count

from ...drivers.reading import Measures, Reading, State
from ...models.detector import Detector
from ...models.modelfile import Model
from ..labelling.present import PresentLabel
from ..store.checkpoint import Checkpoint
from ..store.flips import LOOK_BACK, SETTLING_SAMPLES, Flip
from .owner_word import OwnerWord, certain, is_steady

OVERLAP_SAMPLES = 120  # after a swap the old model runs on for this long, to tell a switch from a change of mind
LONG_GAP_S = 900.0  # longer than a reboot: nobody knows what fed the pump meanwhile


class Tracker:
    def __init__(
        self, model: Model, measures: Measures, checkpoint: Checkpoint, first_id: int, last_s: float | None = None
    ) -> None:
        self.model, self._measures = model, measures
        self.known = checkpoint.known  # the last state that was battery or grid
        self.since_s = checkpoint.since_s
        self.state, self.probability = State.UNKNOWN, 0.5
        self.recent: deque[Reading] = deque(maxlen=LOOK_BACK + 1)
        self._detector = Detector(model, measures, checkpoint.memory)
        self._previous, self._previous_left = self._detector, 0
        self.owner = OwnerWord(checkpoint.owner, lambda: Detector(self.model, measures, self.memory()))
        self._since_gap = 0
        self._has_had_gap = last_s is not None  # the time before the very first reading is none
        self._ids = count(first_id)
        self._last_s = last_s  # of the last reading
        self._pause_s: tuple[float, float] | None = None  # from the last reading before this start to the first after

    def memory(self) -> object:
        return self._detector.memory()

    def swap(self, model: Model) -> None:
        self._previous, self._previous_left = self._detector, OVERLAP_SAMPLES
        self.model, self._detector = model, Detector(model, self._measures, self._detector.memory())
        self.owner.restart()

    def start_afresh(self) -> None:
        """Forget what the detector has learned of the site."""
        self._detector, self._previous_left = Detector(self.model, self._measures), 0
        self.owner.take_back([self.owner.label_id, *self.owner.overruling_ids])

    def move_clock(self, by_s: float, was_wrong: bool) -> None:
        """A clock that was wrong gave this run wrong times, and may have hidden for how long the daemon was off."""
        if self._last_s is None or not self._pause_s:
            return
        self._last_s += by_s
        if was_wrong:
            stopped_s, started_s = self._pause_s
            self._pause_s = stopped_s, started_s + by_s
            if self.since_s and self.since_s >= started_s:
                self.since_s += by_s
            else:
                self._note_gap(*self._pause_s)

    def follow_owner(
        self, withdrawn: Collection[int], word: PresentLabel | None, now_s: float, sensing: bool
    ) -> Flip | None:
        """Take back the labels that are `withdrawn`, and take up a new `word`.

        Unless the sensor is `sensing`, the state stays unknown, and the next good reading goes on from the word.
        """
        view = self.owner.take_back(withdrawn)
        if word and word.label_id != self.owner.label_id:
            last = self.recent[-1] if sensing and self.recent else None
            own_view = self._detector.belief()
            if own_view[0] == State.UNKNOWN:  # a model that does not serve the sensor keeps no state
                own_view = self.state, self.probability
            view = self.owner.hear(word, view or own_view, last, now_s)
        if not view:
            return None
        self._detector.believe(*view)
        self._previous_left = 0
        if not (sensing and self.recent):
            return None
        self.state, self.probability = view
        if self.state in (self.known, State.UNKNOWN):
            return None
        self.known, self.since_s = self.state, max(round(now_s, 3), self.recent[-1].time_s)
        return self._flip(self.since_s, "owner")

    def step(self, reading: Reading, after_gap: bool) -> Flip | None:
        """Returns the flip that this reading brings, if any. The recorder fills in its `run`."""
        last_s, self._last_s = self._last_s, reading.time_s
        if last_s is not None and after_gap:
            self._note_gap(last_s, reading.time_s)
            self._has_had_gap = True
        if not self.recent:
            self._pause_s = (reading.time_s if last_s is None else last_s, reading.time_s)
        self._since_gap = 1 if after_gap else self._since_gap + 1
        self.recent.append(reading)
        self.state, self.probability = self._detector.step(*reading)
        if (held := self.owner.holds(reading)) is not None:
            self.state, self.probability = certain(held)
            self._detector.believe(self.state, self.probability)
        # With no step since the owner spoke, a flip is the model's return to its old view.
        relapse = bool(self.owner.overruling_ids) and is_steady(self.recent[0].current, reading.current)
        self.owner.see(reading, self.state)
        old_view = self.state
        if self._previous_left:
            self._previous_left -= 1
            old_view = self._previous.step(*reading)[0]
        if self.state in (self.known, State.UNKNOWN):
            return None
        first, self.known, self.since_s = self.known == State.UNKNOWN, self.state, reading.time_s
        if first:
            return None
        if held is not None:
            return self._flip(reading.time_s, "owner")
        if old_view != self.state:
            return self._flip(reading.time_s, "model")
        if self._since_gap <= SETTLING_SAMPLES:
            return self._flip(reading.time_s, "gap" if self._has_had_gap else "model")
        return self._flip(reading.time_s, "model" if relapse else "switch")

    def _flip(self, time_s: float, cause: str) -> Flip:
        return Flip(
            id=next(self._ids),
            time_s=time_s,
            state=self.state,
            voltage=self.recent[-1].voltage,
            current=self.recent[-1].current,
            probability=self.probability,
            model=self.model.id,
            cause=cause,
            before_v=self.recent[0].voltage,
            before_a=self.recent[0].current,
            run=0,
        )

    def _note_gap(self, start_s: float, end_s: float) -> None:
        if self.since_s and (end_s - start_s > LONG_GAP_S or self.since_s > end_s):
            self.since_s = end_s
