"""Turns what the owner says into labels. The command line, the page and MQTT all come through here."""

import numpy as np

from ...drivers.errors import InputError
from ...drivers.reading import MILLI, State
from ..store import flips, labels, samples
from ..store.database import Database, transaction
from ..store.flips import Flip
from ..store.labels import Label
from ..store.timeline import Stretch
from ..times import parse_time, spoken
from . import steps
from .verdict import Verdict

# An answer about one moment reaches either way until the next flip, gap or pump-sized step, since the state may
# change there, and no further than this. Where it contradicts the model, it reaches further, to put the report right.
REACH_MS = 3_600_000
CORRECTING_REACH_MS = 12 * 3_600_000
NOW_REACH_MS = 10 * 60_000
SETTLING_MS = 10_000  # steps this near a switch belong to it
MIN_GAP_MS = 10 * 60_000  # a label stops at a longer one
STALE_MS = 30_000
MOVE_SNAP_MS = 7 * 60_000  # further off, a step is more often a cloud
MAX_MOVE_MS = 24 * 3_600_000


def answer_flip(
    db: Database,
    origin: str,
    flip_id: int,
    verdict: Verdict,
    moved_to_ms: int | None = None,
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
        stretches = _moved(db, flip, moved_to_ms)
    elif verdict == "right" and flip.cause != "switch":  # nobody saw when it changed
        stretches = _around(db, flip.time_ms, old, new)[1:]
    elif verdict != "unsure":
        before, after = {"right": (old, new), "wrong": (old, old), "already": (new, new)}[verdict]
        # The model may take a few samples to follow a step, and the label belongs on the step.
        at_ms = (
            steps.snap(db, flip.time_ms, new, _lateness_ms(db, flip.time_ms), 0) if verdict == "right" else flip.time_ms
        )
        stretches = _around(db, at_ms, before, after, flip.id)
    with transaction(db):
        for earlier in labels.answers_to(db, flip.id):
            labels.undo(db, origin, earlier.id)
        for later in flips.between(db, flip.time_ms + 1, limit=1) if verdict == "wrong" else []:
            if any(label.kind == "wrong" for label in labels.answers_to(db, later.id)):  # answered newest first
                answer_flip(db, origin, later.id, "already")
        return labels.append(db, origin, verdict, stretches, note=note, flip_id=flip.id, at_ms=flip.time_ms)


def answer_moment(db: Database, origin: str, at_ms: int, before: State, after: State, note: str = "") -> Label:
    """Say what fed the pump either side of a moment with no flip. Unknown states mean "not sure"."""
    _need_samples(db, at_ms - steps.SNAP_MS, at_ms + steps.SNAP_MS)
    if State.UNKNOWN in (before, after):
        return labels.append(db, origin, "unsure", [], note=note, at_ms=at_ms)
    return labels.append(db, origin, "moment", _around(db, at_ms, before, after), note=note, at_ms=at_ms)


def label_now(db: Database, origin: str, state: State, now_ms: int, note: str = "") -> Label:
    """Label the last few minutes, back to the last step: the owner may just have switched over."""
    since_ms = now_ms - NOW_REACH_MS
    recent = samples.read(db, since_ms, now_ms + 1)
    if not len(recent):
        raise InputError("there is no reading from the last ten minutes to label. See `pondpower status`")
    if now_ms - recent.time_ms[-1] > STALE_MS and recent.detected[-1] != state:  # a slow sensor has yet to see it
        return labels.append(db, origin, "now", [(now_ms, now_ms + NOW_REACH_MS // 2, state)], note=note)
    marks = [*steps.among(db, recent)[0], *(f.time_ms for f in flips.between(db, since_ms, now_ms + 1))]
    return labels.append(db, origin, "now", [(max([recent.time_ms[0], *marks]), now_ms + 1, state)], note=note)


def label_stretch(
    db: Database, origin: str, state: State, start_ms: int, end_ms: int, now_ms: int, note: str = "", snap: bool = True
) -> Label:
    if end_ms <= start_ms:
        raise InputError(f"the end, {spoken(end_ms / MILLI)}, is not after the start, {spoken(start_ms / MILLI)}")
    if end_ms > now_ms + steps.SNAP_MS:
        raise InputError(f"the end, {spoken(end_ms / MILLI)}, is in the future")
    _need_samples(db, start_ms, end_ms)
    if snap:
        inward_ms = min(steps.SNAP_MS, (end_ms - start_ms) // 3)
        start_ms = steps.snap(db, start_ms, state, inward_ms, inward_ms)
        end_ms = steps.snap(db, end_ms, State(1 - state), inward_ms, inward_ms)
    return labels.append(db, origin, "stretch", [(start_ms, min(end_ms, now_ms + 1), state)], note=note)


def time_near(text: str, near_ms: int, now_ms: int) -> int:
    """A bare time of day is the one nearest to `near_ms`."""
    return round(parse_time(text, now_ms / MILLI, after_s=near_ms / MILLI - 12 * 3600) * MILLI)


def keep_label(db: Database, origin: str, label_id: int) -> Label:
    """Stand by a disputed label. It is said again, and is not disputed a second time."""
    with transaction(db):
        old = labels.undo(db, origin, label_id)
        if old.standing:
            raise InputError(f"{label_id} is an undo, not a label")
        return labels.append(db, origin, "kept", old.stretches, note=old.note, flip_id=old.flip_id, at_ms=old.at_ms)


def _ends_a_false_spell(db: Database, flip: Flip, verdict: Verdict) -> bool:
    """If the flip before was wrong, the pump never left the state that this one returns to.

    "Wrong" then means that it did not switch, and so does "right", said of the state, where no step shows a switch.
    """
    earlier = [label.kind for before in flips.latest(db, 1, flip.time_ms) for label in labels.answers_to(db, before.id)]
    if "wrong" not in earlier or verdict not in ("wrong", "right"):
        return False
    since_ms = flip.time_ms - _lateness_ms(db, flip.time_ms)
    return verdict == "wrong" or not (steps.find(db, since_ms - steps.SNAP_MS, flip.time_ms + 1)[0] >= since_ms).any()


def _lateness_ms(db: Database, time_ms: int) -> int:
    """How long after its step a flip may come."""
    recent_ms = samples.read(db, time_ms - steps.SNAP_MS, time_ms + 1).time_ms[-flips.LOOK_BACK - 1 :]
    return max([60_000, *(time_ms - recent_ms).tolist()])


def _moved(db: Database, flip: Flip, to_ms: int | None) -> list[Stretch]:
    if to_ms is None or abs(to_ms - flip.time_ms) > MAX_MOVE_MS:
        raise InputError(f"say when it switched, within a day of the flip at {spoken(flip.time_ms / MILLI)}")
    _need_samples(db, to_ms - steps.SNAP_MS, to_ms + steps.SNAP_MS)
    half_way_ms = min(MOVE_SNAP_MS, abs(to_ms - flip.time_ms) // 2)  # never back onto the flip itself
    reach_ms = (half_way_ms, MOVE_SNAP_MS) if to_ms > flip.time_ms else (MOVE_SNAP_MS, half_way_ms)
    to_ms = steps.snap(db, to_ms, flip.state, *reach_ms)
    (start_ms, _, old), (_, end_ms, new) = _around(db, to_ms, State(1 - flip.state), flip.state, flip.id)
    start_ms = min(max(start_ms, to_ms - REACH_MS), flip.time_ms)
    end_ms = max(min(end_ms, to_ms + REACH_MS), flip.time_ms + 1)
    return [(start_ms, to_ms, old), (to_ms, end_ms, new)]


def _around(db: Database, at_ms: int, before: State, after: State, own_flip_id: int = 0) -> list[Stretch]:
    near = samples.read(db, at_ms - REACH_MS, at_ms + REACH_MS)
    said_before, said_after = near.detected[near.time_ms < at_ms][-1:], near.detected[near.time_ms >= at_ms][:5][-1:]
    start_ms = at_ms - (CORRECTING_REACH_MS if 1 - before in said_before else REACH_MS)
    end_ms = at_ms + (CORRECTING_REACH_MS if 1 - after in said_after else REACH_MS)
    first_ms, last_ms = samples.extent(db) or (at_ms, at_ms)
    around = samples.read(db, start_ms, end_ms)
    times_ms = np.concatenate([[start_ms], around.time_ms, [end_ms]])
    intervals_ms = np.diff(times_ms)
    gaps = np.flatnonzero(intervals_ms > max(MIN_GAP_MS, 5 * np.sort(intervals_ms)[len(intervals_ms) // 2]))
    start_ms = max([start_ms, *(back_ms for back_ms in times_ms[gaps + 1].tolist() if back_ms <= at_ms)])
    marks = [first_ms, last_ms + 1, *(times_ms[gaps] + 1).tolist()]
    marks += [int(step_ms) for step_ms in steps.among(db, around)[0] if abs(step_ms - at_ms) > SETTLING_MS]
    marks += [flip.time_ms for flip in flips.between(db, start_ms, end_ms) if flip.id != own_flip_id]
    start_ms = max([start_ms, *(mark for mark in marks if mark < at_ms)])
    end_ms = min([end_ms, *(mark for mark in marks if mark > at_ms)])
    return [(start_ms, at_ms, before), (at_ms, end_ms, after)]


def _need_samples(db: Database, start_ms: int, end_ms: int) -> None:
    if next(samples.blocks(db, start_ms, end_ms), None) is None:
        raise InputError(f"no readings are stored from {spoken(start_ms / MILLI)} to {spoken(end_ms / MILLI)}")
