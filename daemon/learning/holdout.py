"""Splits the labels into those to learn from and those to be tested on."""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from ...drivers.errors import InputError
from ...drivers.reading import State
from ...drivers.recording import Recording
from ..store.blocks import edges
from ..store.timeline import Timeline
from ..store.units import just_after
from .registry import Range

EPISODE_S = 4 * 3600
EVERY = 5  # one new episode in this many is held out. It is odd, since switches alternate in direction
MIN_HELD_OUT = 2


def split(dataset: list[Recording], seen_s: list[Range]) -> tuple[list[Range], list[Range]]:
    """The times to train on, and the times to test on, of which the current model saw none.

    Labelled time is cut into episodes. Those with a switch, on battery and on grid are each shared out alike.
    """
    seen = Timeline.covering(seen_s)
    kinds: dict[frozenset[int], list[tuple[Range, bool]]] = defaultdict(list)
    for recording in dataset:
        times_s = recording.times
        for start, end in pairwise(edges((recording.states != State.UNKNOWN).astype(np.int64))):
            if recording.states[start] != State.UNKNOWN:
                for first, last in pairwise(start + edges((times_s[start:end] - times_s[start]) // EPISODE_S)):
                    kind = frozenset({int(recording.states[first:last].min()), int(recording.states[first:last].max())})
                    is_new = not seen.covers(times_s[first:last]).any()
                    kinds[kind].append(((float(times_s[first]), just_after(times_s[last - 1])), is_new))
    training: list[Range] = []
    testing: list[Range] = []
    tested: set[int] = set()
    for kind, episodes in kinds.items():
        new = [episode for episode, is_new in episodes if is_new]
        held = new[1::EVERY] if len(new) == len(episodes) else new[::EVERY]
        if len(episodes) >= 2 * MIN_HELD_OUT and len(held) < MIN_HELD_OUT:
            held = new[-MIN_HELD_OUT:]
        testing += held
        tested |= kind if held else set()
        training += [episode for episode, _ in episodes if episode not in held]
    if missing := [state.word for state in (State.BATTERY, State.GRID) if state not in tested]:
        raise InputError(
            f"too few new labels on {' and '.join(missing)} to test a new model. "
            "Answer four more flips in the review, or label a few more hours on each source"
        )
    if len(testing) < MIN_HELD_OUT:
        raise InputError("too few new labels to test a new model. Answer three more flips in the review")
    return sorted(training), sorted(testing)
