"""What can be said about labels before training on them, and what to label next."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

from ...drivers.errors import InputError
from ...drivers.reading import State
from ...drivers.recording import Recording
from ..evaluation import changes

LABEL_NEXT = {
    State.BATTERY: "an evening hour when the battery was draining",
    State.GRID: "an hour of the night after the battery's cut-off",
}
MAX_CONFLICTING = 0.2  # share of the labels
CLEAR_DRAIN_AMPS = 2.0


def check_labels(recordings: Sequence[Recording]) -> None:
    """Raise InputError if nothing could be learned from them."""
    counts = {state: sum(int((part.states == state).sum()) for part in recordings) for state in LABEL_NEXT}
    if not any(counts.values()):
        raise InputError(f"no reading has a label. Label {', and '.join(LABEL_NEXT.values())}")
    for state, example in LABEL_NEXT.items():
        if not counts[state]:
            other = State(1 - state).word
            raise InputError(f"every label says {other}. Label some {state.word} too, such as {example}")
    check_consistent(recordings)


def check_taught(recordings: Sequence[Recording]) -> None:
    """The same, once hindsight has filled in what it is sure of."""
    for state, example in LABEL_NEXT.items():
        if not any((part.states == state).any() for part in recordings):
            raise InputError(
                f"no label says {state.word}, and hindsight is nowhere sure of it. "
                f"Give it a longer log, or label some {state.word}, such as {example}"
            )


def check_consistent(recordings: Sequence[Recording]) -> None:
    conflicts = [_conflicts(part) for part in recordings]
    if sum(map(len, conflicts)) > MAX_CONFLICTING * sum(int((part.states >= 0).sum()) for part in recordings):
        first = next(part for part in conflicts if len(part))
        where = f" at {moment(first.times[0])}" if first.timed else ""
        raise InputError(
            f"the labels contradict each other: {first.volts[0]:g} V, {first.amps[0]:g} A{where} is both battery and "
            f"grid, as are many others. Label again, starting with {' and '.join(LABEL_NEXT.values())}"
        )


def _conflicts(recording: Recording) -> Recording:
    """Labelled readings whose neighbour is all but the same, and has the other label."""
    if not recording.timed:
        recording = recording[np.lexsort((recording.amps, recording.volts))]
    before, after = changes(recording.states)
    alike = np.abs(recording.amps[after] - recording.amps[before]) < (0.3 if recording.timed else 0.005)
    alike &= np.abs(recording.volts[after] - recording.volts[before]) < (0.1 if recording.timed else 0.005)
    return recording[after[alike]]


def backwards_note(recordings: Sequence[Recording]) -> list[str]:
    """For a signed shunt: a battery that drains is feeding the pump."""
    draining = np.concatenate([part.states[part.amps < -CLEAR_DRAIN_AMPS] for part in recordings])
    charging = np.concatenate([part.states[part.amps >= -CLEAR_DRAIN_AMPS] for part in recordings])
    (grid_draining, battery_draining), (grid, battery) = (
        [int((states == state).sum()) for state in (State.GRID, State.BATTERY)] for states in (draining, charging)
    )
    if grid_draining > battery_draining / 4 and grid_draining * battery >= battery_draining * grid / 4:
        return [
            "The battery often drains while the labels say grid. Check that they are not swapped, and that the "
            "current is positive while charging."
        ]
    return []


def moment(time_s: float) -> str:
    return datetime.fromtimestamp(int(time_s), UTC).isoformat(timespec="minutes")
