"""How right a run of states is, in the terms that an owner would notice."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..drivers.durations import DAY_S
from ..drivers.recording import Floats, States

EARLY_S = 1800  # a flip this long before a switch is early, not false
IN_TIME_S = 60


class Score(NamedTuple):
    wrong_min_a_day: float
    false_flips_a_day: float
    caught: float  # the share of switches reported in time; 1 if there were none
    missed: int  # switches never reported
    delay_s: float  # the median, over those reported
    switches: int
    days: float  # of labelled time


def usual_interval_s(times: Floats) -> float:
    return float(np.median(np.diff(times), overwrite_input=True)) if len(times) > 1 else 1.0


def row_seconds(times: Floats) -> Floats:
    """How long each row stands for. A gap counts as three intervals."""
    longest_s = 3 * usual_interval_s(times)
    seconds = np.zeros(len(times))  # filled in place, since a year's labels are millions of rows
    np.subtract(times[1:], times[:-1], out=seconds[:-1])
    return seconds.clip(0, longest_s, out=seconds)


def score(times: Floats, truth: States, said: States) -> Score:
    """Rows whose truth is -1 are left out, with any flip or switch among them. A `said` of -1 is wrong."""
    labelled = truth >= 0
    seconds = row_seconds(times)
    days = float(seconds.sum(where=labelled)) / DAY_S
    if not days:
        return Score(0.0, 0.0, 1.0, 0, 0.0, 0, 0.0)
    in_time_s = max(IN_TIME_S, 1.5 * usual_interval_s(times))
    before, after = changes(truth)
    switches = after[(after - before == 1) | (times[after] - times[before] <= in_time_s)]
    flips = changes(said)[1]
    flip_times, flip_states = times[flips], said[flips]
    unmatched = np.ones(len(flips), bool)

    # Each switch excuses one flip: the nearest in its direction, from a little early until the next switch.
    delays_s = []
    for switch, end_s in zip(switches, [*times[switches[1:]], times[-1]], strict=False):
        first = np.searchsorted(flip_times, times[switch] - EARLY_S)
        near = np.arange(first, np.searchsorted(flip_times, end_s + in_time_s, "right"))
        same_way = flip_states[near] == truth[switch]
        near = near[unmatched[near] & same_way]
        if len(near):
            nearest = near[np.argmin(np.abs(flip_times[near] - times[switch]))]
            unmatched[nearest] = False
            delays_s.append(flip_times[nearest] - times[switch])
    # The first row of a labelled stretch has no known state before it, so a flip to its label may be a real one.
    judged = labelled[flips] & (labelled[flips - 1] | (said[flips] != truth[flips]))
    return Score(
        wrong_min_a_day=float(seconds.sum(where=labelled & (truth != said))) / 60 / days,
        false_flips_a_day=int((unmatched & judged).sum()) / days,
        caught=int((np.abs(delays_s) <= in_time_s).sum()) / len(switches) if len(switches) else 1.0,
        missed=len(switches) - len(delays_s),
        delay_s=float(np.median(delays_s)) if delays_s else 0.0,
        switches=len(switches),
        days=days,
    )


def pooled(scores: Sequence[Score]) -> Score:
    """One score for several stretches. The delay is the mean of theirs."""
    days, switches, missed = (sum(getattr(item, name) for item in scores) for name in ("days", "switches", "missed"))
    return Score(
        wrong_min_a_day=sum(item.wrong_min_a_day * item.days for item in scores) / (days or 1),
        false_flips_a_day=sum(item.false_flips_a_day * item.days for item in scores) / (days or 1),
        caught=sum(item.caught * item.switches for item in scores) / switches if switches else 1.0,
        missed=missed,
        delay_s=sum(item.delay_s * (item.switches - item.missed) for item in scores) / (switches - missed or 1),
        switches=switches,
        days=days,
    )


def changes(states: States) -> tuple[np.ndarray, np.ndarray]:
    """For each change between known states, the last row of the old one and the first row of the new."""
    known = np.flatnonzero(states >= 0)
    changed = np.flatnonzero(np.diff(states[known]))
    return known[changed], known[changed + 1]
