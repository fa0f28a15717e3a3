"""The owner's word on the present state: it sets the detector's belief, and can be taken back. No clock and no I/O."""

from collections.abc import Callable, Collection

from ...drivers.reading import Reading, State
from ...models.detector import Detector
from ..labelling.present import PresentLabel
from ..labelling.steps import MIN_STEP_A
from ..store.checkpoint import Held, Overruled, OwnerNotes

SURE = 0.9999
HOLD_S = 300.0
STEADY_SHARE = 0.15  # of the current: less of a change is noise
MAX_OVERRULED = 3

View = tuple[State, float]  # with the probability of battery


def certain(state: State) -> View:
    return state, SURE if state == State.BATTERY else 1 - SURE


def is_steady(before_a: float, now_a: float) -> bool:
    return abs(now_a - before_a) < max(MIN_STEP_A, STEADY_SHARE * abs(before_a))


class OwnerWord:
    """`copy` makes a detector that goes on from where the one in use is."""

    def __init__(self, notes: OwnerNotes, copy: Callable[[], Detector]) -> None:
        self.label_id = notes.label_id
        self._held, self._overruled, self._copy = notes.held, list(notes.overruled), copy
        self._uncorrected: list[Detector] = []  # one for each overruled view, going on as if nothing had been said
        self.restart()

    @property
    def overruling_ids(self) -> list[int]:
        return [view.label_id for view in self._overruled]

    def notes(self) -> OwnerNotes:
        return OwnerNotes(self.label_id, self._held, tuple(self._overruled))

    def restart(self) -> None:
        """Follow a change of detector."""
        self._uncorrected = [self._copy() for _ in self._overruled]
        for detector, view in zip(self._uncorrected, self._overruled, strict=True):
            detector.believe(view.state, view.probability)

    def hear(self, word: PresentLabel, view: View, last: Reading | None, now_s: float) -> View:
        """Returns the view to go on from, in place of `view`. `last` is None while the sensor gives no readings.

        A word that overrules the view then holds from the next reading. One that agrees with it must not, since that
        reading may be the first to show a switch.
        """
        self.label_id, overrules = word.label_id, view[0] != word.state
        if last or overrules:
            self._held = Held(word.state, now_s, last.current if last else None)
        if overrules:
            self._overruled = [*self._overruled, Overruled(word.label_id, *view)][-MAX_OVERRULED:]
            self.restart()
        return certain(word.state)

    def take_back(self, label_ids: Collection[int]) -> View | None:
        """What the detector would say by now without these labels, if that is something else."""
        view = None
        if self.label_id in label_ids:
            self.label_id, self._held = 0, None
        while self._overruled and self._overruled[-1].label_id in label_ids:
            _, state, probability = self._overruled.pop()
            self._uncorrected.pop()
            self.label_id, self._held, view = 0, None, (state, probability)
        return view

    def holds(self, reading: Reading) -> State | None:
        """The owner's state, for a few minutes while the current stays as it was: such readings show no switch."""
        held = self._held
        if held and abs(reading.time_s - held.since_s) < HOLD_S:
            amps = reading.current if held.amps is None else held.amps
            if is_steady(amps, reading.current):
                self._held = held._replace(amps=amps)
                return held.state
        self._held = None
        return None

    def see(self, reading: Reading, state: State) -> None:
        """Once an overruled view has come round to the published `state`, there is nothing left to take back."""
        for place, detector in enumerate(self._uncorrected):
            self._overruled[place] = Overruled(self._overruled[place].label_id, *detector.step(*reading))
        while self._overruled and self._overruled[-1].state == state:
            del self._overruled[-1], self._uncorrected[-1]
