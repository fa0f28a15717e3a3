"""Turns what the owner says into labels. The command line, the page and MQTT all come through here."""

import numpy as np

from ...drivers.errors import InputError
from ...drivers.reading import State
from ..store import flips, labels, samples
from ..store.database import Database, transaction
from ..store.flips import Flip
from ..store.labels import Label
from ..store.timeline import Stretch
from ..store.units import just_after
from ..times import parse_time, spoken
from . import steps
from .verdict import Verdict

# An answer about one moment reaches either way until the next flip, gap or pump-sized step, since the state may
# change there, and no further than this. Where it contradicts the model, it reaches further, to put the report right.
REACH_S = 3600
CORRECTING_REACH_S = 12 * 3600
NOW_REACH_S = 10 * 60
SETTLING_S = 10  # steps this near a switch belong to it
MIN_GAP_S = 10 * 60  # a label stops at a longer one
STALE_S = 30
MOVE_SNAP_S = 7 * 60  # further off, a step is more often a cloud
MAX_MOVE_S = 24 * 3600


def answer_flip(
    db: Database,
    origin: str,
    flip_id: int,
    verdict: Verdict,
    moved_to_s: float | None = None,
    note: str = "",
    literal: bool = False,
) -> Label:
    """A new answer takes the place of an earlier one. `literal` says that the owner was offered `already` too."""
    flip = flips.get(db, flip_id)
    new, old = flip.state, State(1 - flip.state)
    if not literal and _ends_a_false_spell(db, flip, verdict):
        verdict = "already"
    stretches: list[Stretch] = []
    if verdict == "moved":
        stretches = _moved(db, flip, moved_to_s)
    elif verdict == "right" and flip.cause != "switch":  # nobody saw when it changed
        stretches = _around(db, flip.time_s, old, new)[1:]
    elif verdict != "unsure":
        before, after = {"right": (old, new), "wrong": (old, old), "already": (new, new)}[verdict]
        # The model may take a few samples to follow a step, and the label belongs on the step.
        at_s = steps.snap(db, flip.time_s, new, _lateness_s(db, flip.time_s), 0) if verdict == "right" else flip.time_s
        stretches = _around(db, at_s, before, after, flip.id)
    with transaction(db):
        for earlier in labels.answers_to(db, flip.id):
            labels.undo(db, origin, earlier.id)
        for later in flips.between(db, just_after(flip.time_s), limit=1) if verdict == "wrong" else []:
            if any(label.kind == "wrong" for label in labels.answers_to(db, later.id)):  # answered newest first
                answer_flip(db, origin, later.id, "already")
        return labels.append(db, origin, verdict, stretches, note=note, flip_id=flip.id, at_s=flip.time_s)


def answer_moment(db: Database, origin: str, at_s: float, before: State, after: State, note: str = "") -> Label:
    """Say what fed the pump either side of a moment with no flip. Unknown states mean "not sure"."""
    _need_samples(db, at_s - steps.SNAP_S, at_s + steps.SNAP_S)
    if State.UNKNOWN in (before, after):
        return labels.append(db, origin, "unsure", [], note=note, at_s=at_s)
    return labels.append(db, origin, "moment", _around(db, at_s, before, after), note=note, at_s=at_s)


def label_now(db: Database, origin: str, state: State, now_s: float, note: str = "") -> Label:
    """Label the last few minutes, back to the last step: the owner may just have switched over."""
    since_s = now_s - NOW_REACH_S
    recent = samples.read(db, since_s, just_after(now_s))
    if not len(recent):
        raise InputError("there is no reading from the last ten minutes to label. See `pondpower status`")
    if now_s - recent.times[-1] > STALE_S and recent.detected[-1] != state:  # a slow sensor has yet to see it
        return labels.append(db, origin, "now", [(now_s, now_s + NOW_REACH_S / 2, state)], note=note)
    marks = [*steps.among(db, recent).times_s, *(f.time_s for f in flips.between(db, since_s, just_after(now_s)))]
    return labels.append(db, origin, "now", [(max([recent.times[0], *marks]), just_after(now_s), state)], note=note)


def label_stretch(
    db: Database,
    origin: str,
    state: State,
    start_s: float,
    end_s: float,
    now_s: float,
    note: str = "",
    snap: bool = True,
) -> Label:
    if end_s <= start_s:
        raise InputError(f"the end, {spoken(end_s)}, is not after the start, {spoken(start_s)}")
    if end_s > now_s + steps.SNAP_S:
        raise InputError(f"the end, {spoken(end_s)}, is in the future")
    _need_samples(db, start_s, end_s)
    if snap:
        inward_s = min(steps.SNAP_S, (end_s - start_s) / 3)
        start_s = steps.snap(db, start_s, state, inward_s, inward_s)
        end_s = steps.snap(db, end_s, State(1 - state), inward_s, inward_s)
    return labels.append(db, origin, "stretch", [(start_s, min(end_s, just_after(now_s)), state)], note=note)


def time_near(text: str, near_s: float, now_s: float) -> float:
    """A bare time of day is the one nearest to `near_s`."""
    return parse_time(text, now_s, after_s=near_s - 12 * 3600)


def keep_label(db: Database, origin: str, label_id: int) -> Label:
    """Stand by a disputed label. It is said again, and is not disputed a second time."""
    with transaction(db):
        old = labels.undo(db, origin, label_id)
        if old.standing:
            raise InputError(f"{label_id} is an undo, not a label")
        return labels.append(db, origin, "kept", old.stretches, note=old.note, flip_id=old.flip_id, at_s=old.at_s)


def _ends_a_false_spell(db: Database, flip: Flip, verdict: Verdict) -> bool:
    """If the flip before was wrong, the pump never left the state that this one returns to.

    "Wrong" then means that it did not switch, and so does "right", said of the state, where no step shows a switch.
    """
    earlier = [label.kind for before in flips.latest(db, 1, flip.time_s) for label in labels.answers_to(db, before.id)]
    if "wrong" not in earlier or verdict not in ("wrong", "right"):
        return False
    since_s = flip.time_s - _lateness_s(db, flip.time_s)
    near = steps.find(db, since_s - steps.SNAP_S, just_after(flip.time_s))
    return verdict == "wrong" or not (near.times_s >= since_s).any()


def _lateness_s(db: Database, time_s: float) -> float:
    """How long after its step a flip may come."""
    recent_s = samples.read(db, time_s - steps.SNAP_S, just_after(time_s)).times[-flips.LOOK_BACK - 1 :]
    return max([60.0, *(time_s - recent_s).tolist()])


def _moved(db: Database, flip: Flip, to_s: float | None) -> list[Stretch]:
    if to_s is None or abs(to_s - flip.time_s) > MAX_MOVE_S:
        raise InputError(f"say when it switched, within a day of the flip at {spoken(flip.time_s)}")
    _need_samples(db, to_s - steps.SNAP_S, to_s + steps.SNAP_S)
    half_way_s = min(MOVE_SNAP_S, abs(to_s - flip.time_s) / 2)  # never back onto the flip itself
    reach_s = (half_way_s, MOVE_SNAP_S) if to_s > flip.time_s else (MOVE_SNAP_S, half_way_s)
    to_s = steps.snap(db, to_s, flip.state, *reach_s)
    (start_s, _, old), (_, end_s, new) = _around(db, to_s, State(1 - flip.state), flip.state, flip.id)
    start_s = min(max(start_s, to_s - REACH_S), flip.time_s)
    end_s = max(min(end_s, to_s + REACH_S), just_after(flip.time_s))
    return [Stretch(start_s, to_s, old), Stretch(to_s, end_s, new)]


def _around(db: Database, at_s: float, before: State, after: State, own_flip_id: int = 0) -> list[Stretch]:
    near = samples.read(db, at_s - REACH_S, at_s + REACH_S)
    said_before, said_after = near.detected[near.times < at_s][-1:], near.detected[near.times >= at_s][:5][-1:]
    start_s = at_s - (CORRECTING_REACH_S if 1 - before in said_before else REACH_S)
    end_s = at_s + (CORRECTING_REACH_S if 1 - after in said_after else REACH_S)
    first_s, last_s = samples.extent(db) or (at_s, at_s)
    around = samples.read(db, start_s, end_s)
    times_s = np.concatenate([[start_s], around.times, [end_s]])
    intervals_s = np.diff(times_s)
    gaps = np.flatnonzero(intervals_s > max(MIN_GAP_S, 5 * np.sort(intervals_s)[len(intervals_s) // 2]))
    start_s = max([start_s, *(back_s for back_s in times_s[gaps + 1].tolist() if back_s <= at_s)])
    marks = [first_s, just_after(last_s), *map(just_after, times_s[gaps])]
    marks += [step_s for step_s in steps.among(db, around).times_s.tolist() if abs(step_s - at_s) > SETTLING_S]
    marks += [flip.time_s for flip in flips.between(db, start_s, end_s) if flip.id != own_flip_id]
    start_s = max([start_s, *(mark for mark in marks if mark < at_s)])
    end_s = min([end_s, *(mark for mark in marks if mark > at_s)])
    return [Stretch(start_s, at_s, before), Stretch(at_s, end_s, after)]


def _need_samples(db: Database, start_s: float, end_s: float) -> None:
    if next(samples.blocks(db, start_s, end_s), None) is None:
        raise InputError(f"no readings are stored from {spoken(start_s)} to {spoken(end_s)}")
