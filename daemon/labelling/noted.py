"""What the states in an imported file label: their own readings, and the time between where no switch can hide."""

import numpy as np

from ...drivers.reading import State
from ...drivers.recording import Floats, States
from ..gaps import unbroken
from ..store import flips, samples
from ..store.blocks import Samples
from ..store.database import Database
from ..store.timeline import Stretch, Timeline
from ..store.units import TICK_S
from . import switches
from .switches import Mask

OWN_S = 65.0  # a reading stands for the time until the next, if that is no longer than this
BETWEEN_S = 20 * 60.0  # between rows further apart, the pump may have switched and switched back
CONTEXT_S = 3600.0
STEADY = 2.0  # in a steady log, a wait beside each one is at most this many times as long


def stretches(db: Database, times_s: Floats, states: States, wanted: Mask) -> list[Stretch]:
    """What the rows that are `wanted` label. The others show what comes before and after them."""
    stored = samples.read(db, times_s[wanted][0] - CONTEXT_S, times_s[wanted][-1] + CONTEXT_S)
    next_s, next_states = np.append(times_s[1:], np.inf), np.append(states[1:], State.UNKNOWN)
    waits_s, agree = next_s - times_s, states == next_states
    close = (waits_s <= BETWEEN_S) & (next_states != State.UNKNOWN)

    stored_s = np.append(stored.times, np.inf)
    following = np.searchsorted(stored_s, times_s, "right")
    watched = stored_s[following] < next_s  # the store has readings before the next row
    holds = ~watched & _steady(times_s) & ((waits_s <= OWN_S) | (close & agree))
    ends_s = np.where(holds, next_s, times_s + TICK_S)
    late_parts = np.empty((0, 3))

    if (watched & wanted).any():
        marks_s, switched_to = _marks(db, stored)
        first, last = np.searchsorted(marks_s, times_s, "right"), np.searchsorted(marks_s, next_s, "right") - 1
        count, mark_s = last + 1 - first, np.append(marks_s, np.inf)[first]
        # A row on a stored reading lasts until the next. One between two stands for the later, if nothing moved.
        on_one = stored_s[following - 1] == times_s
        own_s = stored_s[following] + TICK_S * (~on_one & (mark_s > stored_s[following]))
        ends_s = np.where(watched & (own_s - times_s <= OWN_S), own_s, ends_s)
        # The steps must account for the two states. If they do not, a switch is hidden somewhere between.
        one_switch = (count == 1) & (np.append(switched_to, State.UNKNOWN)[first] == next_states)
        explained = watched & close & np.where(agree, count != 1, one_switch)
        ends_s = np.where(explained, np.minimum(mark_s, next_s), ends_s)
        late = explained & (count > 0) & wanted
        late_parts = np.column_stack([marks_s[last[late]], next_s[late], next_states[late]])

    parts = np.column_stack([times_s, np.maximum(ends_s, times_s + TICK_S), states])[wanted]
    return Timeline.of(np.concatenate([late_parts, parts]).tolist()).stretches()


def _steady(times_s: Floats) -> Mask:
    """For each row, whether the next comes at the pace of a log, as against that of a few notes."""
    waits_s = np.diff(times_s)
    beside_s = np.pad(waits_s, 1, constant_values=np.inf)
    paced = np.minimum(beside_s[:-2], beside_s[2:]) <= STEADY * np.maximum(waits_s, 5)
    return np.append(paced & unbroken(times_s), False)


def _marks(db: Database, stored: Samples) -> tuple[Floats, States]:
    """Where the stored readings may hold a switch, in order, and the new state where it is plainly one."""
    found = switches.among(db, stored)
    found = found.where(found.plain | found.abrupt)
    unknown = int(State.UNKNOWN)
    gaps = np.flatnonzero(~unbroken(stored.times))
    marks = dict.fromkeys([*(stored.times[gaps] + TICK_S), *stored.times[gaps + 1]], unknown)
    marks |= {stored.times[0]: unknown, stored.times[-1] + TICK_S: unknown}
    for flip in flips.between(db, stored.times[0], stored.times[-1]):
        if not ((found.times_s <= flip.time_s) & (found.times_s > flip.time_s - OWN_S)).any():
            marks[flip.time_s] = unknown
    states = np.where(found.plain & found.abrupt & (found.ways != 0), found.towards(State.BATTERY), unknown)
    marks |= dict(zip(found.times_s, states.tolist(), strict=True))
    in_order = sorted(marks)
    return np.array(in_order), np.array([marks[time_s] for time_s in in_order], np.int8)
