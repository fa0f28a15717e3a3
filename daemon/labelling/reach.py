"""How far an answer about one moment reaches: until the source may really have changed."""

import math

import numpy as np

from ...drivers.durations import DAY_S, HOUR_S
from ...drivers.reading import State
from ...drivers.recording import Floats
from ..store import flips, labels, samples, timeline
from ..store.database import Database
from ..store.flips import Flip
from ..store.timeline import Stretch, Timeline
from ..store.units import TICK_S, just_after
from . import steps, switches
from .steps import SETTLING_S, SNAP_S
from .switches import Candidates

REACH_S = HOUR_S
CORRECTING_REACH_S = 12 * HOUR_S  # against the model it reaches further, to put the report right
LONGEST_SPELL_S = 7 * DAY_S
PIECE_S = 6 * HOUR_S  # read at a time, so that a long spell needs little memory
MIN_GAP_S = 10 * 60  # a label stops at a longer one
PROMPT_S = 60  # a flip this soon after a step came of it
SAME_SIZE = 0.65  # the likeness of a cloud's two edges


def around(db: Database, at_s: float, before: State, after: State, own_flip_id: int = 0) -> list[Stretch]:
    """The two sides of a moment, each up to the next flip, gap or step, or through a false spell of hindsight's."""
    near = samples.read(db, at_s - REACH_S, at_s + REACH_S)
    said_before, said_after = near.detected[near.times < at_s][-1:], near.detected[near.times >= at_s][:5][-1:]
    start_s = at_s - (CORRECTING_REACH_S if 1 - before in said_before else REACH_S)
    end_s = at_s + (CORRECTING_REACH_S if 1 - after in said_after else REACH_S)
    first_s, last_s = samples.extent(db) or (at_s, at_s)
    read = samples.read(db, start_s, end_s)
    left_s, back_s = _gaps(np.concatenate([[start_s], read.times, [end_s]]))
    start_s = max([start_s, *(time_s for time_s in back_s if time_s <= at_s)])
    marks = [first_s, just_after(last_s), *left_s]
    marks += [step_s for step_s in steps.among(db, read).times_s.tolist() if abs(step_s - at_s) > SETTLING_S]
    marks += [flip.time_s for flip in flips.between(db, start_s, end_s) if flip.id != own_flip_id]
    start_s = max([start_s, *(mark for mark in marks if mark < at_s)])
    end_s = min([end_s, *(mark for mark in marks if mark > at_s)])
    start_s, end_s = min(start_s, _denied_since_s(db, at_s, before)), max(end_s, _denied_until_s(db, at_s, after))
    return [Stretch(start_s, at_s, before), Stretch(at_s, end_s, after)]


def spell_end_s(db: Database, flip: Flip) -> float:
    """The model's next flip, or the last reading if there has been none."""
    ending, (_, last_s) = flips.next_detected(db, flip), samples.extent(db) or (0, flip.time_s)
    return min(flip.time_s + LONGEST_SPELL_S, ending.time_s if ending else just_after(last_s))


def false_spell_end_s(db: Database, flip: Flip) -> float:
    """Where the spell that a false flip began is over, or where the pump may really have followed it."""
    at_s = flip.time_s
    ending = flips.next_detected(db, flip)
    end_s = min(at_s + LONGEST_SPELL_S, ending.time_s if ending else math.inf)
    seen_s = [said.start_s for said in labels.said_now(db, at_s, end_s) if said.state == flip.state]
    end_s = min([end_s, *(time_s for time_s in seen_s if time_s > at_s)])
    found, left_s, _ = _scan(db, at_s, end_s)
    end_s = min([end_s, just_after((samples.extent(db) or (at_s, at_s))[1]), *(s for s in left_s if s > at_s)])
    inside = found.between(at_s + SETTLING_S, end_s)
    due = bool(ending and ending.time_s == end_s and _is_due(found, flip, ending))
    real_s = _switches_in(inside, flip.state, due)
    return float(real_s.min(initial=min(end_s, at_s + REACH_S) if due and not len(real_s) else end_s))


def false_spell_start_s(db: Database, flip: Flip) -> float:
    """The same backwards, for a flip to the state that the pump was in already."""
    at_s = flip.time_s
    opening = next(iter(flips.latest(db, 1, at_s)), None)
    start_s = max(at_s - LONGEST_SPELL_S, opening.time_s if opening else -math.inf)
    found, _, back_s = _scan(db, start_s, at_s)
    start_s = max([start_s, (samples.extent(db) or (at_s, at_s))[0], *(s for s in back_s if s <= at_s)])
    inside = found.between(start_s, at_s - SETTLING_S)
    due = bool(opening and opening.time_s == start_s and _is_due(found, flip, opening))
    real_s = _switches_in(inside, flip.state, due)
    return float(real_s.max(initial=max(start_s, at_s - REACH_S) if due and not len(real_s) else start_s))


def _denied_until_s(db: Database, at_s: float, said: State) -> float:
    """Where the owner sides with the live answer, the end of hindsight's spell or the first real switch in it."""
    if not (spell := _denied_spell(db, at_s + TICK_S, said)):
        return at_s
    found, _, _ = _scan(db, at_s, spell.end_s)
    inside = found.between(at_s + SETTLING_S, spell.end_s)
    return float(_switches_in(inside, State(spell.state), False).min(initial=spell.end_s))


def _denied_since_s(db: Database, at_s: float, said: State) -> float:
    """The same backwards."""
    if not (spell := _denied_spell(db, at_s - TICK_S, said)):
        return at_s
    found, _, _ = _scan(db, spell.start_s, at_s)
    inside = found.between(spell.start_s, at_s - SETTLING_S)
    return float(_switches_in(inside, said, False).max(initial=spell.start_s))


def _denied_spell(db: Database, at_s: float, said: State) -> Stretch | None:
    """It ends where the owner has labelled the time as something else."""
    since_s, until_s = at_s - CORRECTING_REACH_S, at_s + CORRECTING_REACH_S
    others = [part for part in timeline.owners_labels(db, since_s, until_s) if part.kind in ("stretch", "now", "kept")]
    against = Timeline.covering([(part.start_s, part.end_s) for part in others if part.state != said])
    unlike = timeline.settled(db, since_s, until_s).where_unlike(timeline.detected(db, since_s, until_s))
    for start_s, end_s, state in unlike.outside(against).stretches():
        if start_s <= at_s < end_s and state != said:
            return Stretch(max(start_s, since_s), min(end_s, until_s), state)
    return None


def _switches_in(spell: Candidates, to: State, one_is_due: bool) -> Floats:
    """The steps that may be a real switch."""
    towards = spell.towards(to)
    real = towards & spell.plain
    if one_is_due and not (real & spell.abrupt).any():
        return spell.times_s[towards]
    # A sharp step of another size may be a smaller pump, unless it is one of a cloud's two edges.
    unpaired = spell.towards(State(1 - to)) & ~spell.plain
    odd_ones = np.flatnonzero(towards & spell.abrupt & ~real)

    def apart_s(row: int) -> Floats:
        alike = unpaired & (steps.likeness(spell.sizes_a, spell.sizes_a[row]) > SAME_SIZE)
        distances_s: Floats = np.abs(spell.times_s - spell.times_s[row])
        distances_s[~alike | (distances_s == 0)] = np.inf
        return distances_s

    for row in sorted(odd_ones.tolist(), key=lambda row: apart_s(row).min()):
        partners_s = apart_s(row)
        real[row] = np.isinf(partners_s.min())
        unpaired[partners_s.argmin()] &= real[row]
    return spell.times_s[real]


def _is_due(found: Candidates, denied: Flip, far_end: Flip) -> bool:
    """A plain switch at the spell's far end means one the other way inside it, even if no step shows where.

    That is not so if the denied flip had such a step too: then both were one cloud, or one jam.
    """

    def is_plain(flip: Flip, late_s: float) -> bool:
        near = (found.times_s > flip.time_s - late_s) & (found.times_s <= flip.time_s + SETTLING_S)
        return bool((near & found.plain & found.towards(flip.state)).any())

    return is_plain(far_end, SNAP_S) and not is_plain(denied, PROMPT_S)


def _scan(db: Database, start_s: float, end_s: float) -> tuple[Candidates, list[float], list[float]]:
    """The steps in and near a range, and its gaps."""
    parts, left_s, back_s = [], [], []
    for since_s in np.arange(start_s - SNAP_S, end_s + SNAP_S, PIECE_S).tolist():
        until_s = min(since_s + PIECE_S, end_s + SNAP_S)
        piece = samples.read(db, since_s - HOUR_S, until_s + HOUR_S)
        found = switches.among(db, piece)
        parts.append(found.where((found.times_s >= since_s) & (found.times_s < until_s)))
        left, back = _gaps(np.concatenate([[since_s - HOUR_S], piece.times, [until_s + HOUR_S]]))
        left_s += left
        back_s += back
    return Candidates.join(parts), left_s, back_s


def _gaps(times_s: Floats) -> tuple[list[float], list[float]]:
    """When the readings left off, and when they were back."""
    waits_s = np.diff(times_s)
    usual_s = np.sort(waits_s)[len(waits_s) // 2] if len(waits_s) > 2 else 0
    rows = np.flatnonzero(waits_s > max(MIN_GAP_S, 5 * usual_s))
    return [*map(just_after, times_s[rows])], times_s[rows + 1].tolist()
