"""Turns what the owner says into labels. The command line, the page and MQTT all come through here."""

import time

from ...drivers.durations import DAY_S
from ...drivers.errors import InputError
from ...drivers.reading import State
from ..store import flips, labels, samples, undo
from ..store.checkpoint import read_checkpoint
from ..store.database import Database, transaction
from ..store.flips import Flip
from ..store.labels import Label, Move
from ..store.timeline import STOPPED, Stretch
from ..store.units import just_after
from ..times import parse_time, spoken
from . import reach, steps
from .reach import REACH_S
from .snapping import snap_to_step
from .verdict import Verdict

NOW_REACH_S = 10 * 60
STALE_S = 30
DOUBLE_TAP_S = 10
CORRECTION_S = 60  # a `now` this soon after another corrects it
KEPT_LATELY = 50  # labels
MOVE_SNAP_S = 7 * 60  # further off, a step is more often a cloud
MAX_MOVE_S = DAY_S
LONG_STRETCH_S = 2 * DAY_S  # a longer one may have a mistyped date, so the owner is asked first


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
    if not literal and _ends_a_false_spell(db, flip, verdict):
        verdict = "already"
    stretches = _moved(db, flip, moved_to_s) if verdict == "moved" else _stretches(db, flip, verdict)
    # Where the spell's end was called wrong first, that can only have meant that nothing switched.
    later = flips.next_detected(db, flip) if verdict == "wrong" else None
    amended = later if later and later.state != flip.state and "wrong" in labels.verdicts_on(db, later.id) else None
    amendment = _stretches(db, amended, "already") if amended else []
    with transaction(db):
        replaced = labels.answers_to(db, flip.id)
        for last in replaced:
            is_same = (last.kind, last.note) == (verdict, note) and (verdict != "moved" or last.stretches == stretches)
            if is_same and 0 <= time.time() - last.made_s < DOUBLE_TAP_S:
                return last
        if amended:
            replaced += labels.answers_to(db, amended.id)
            labels.append(db, origin, "already", amendment, flip_id=amended.id, at_s=amended.time_s)
        label = labels.append(
            db, origin, verdict, stretches, note=note, flip_id=flip.id, at_s=flip.time_s, replaces=replaced
        )
    return _with_moves(label, Move(moved_to_s, stretches[1].start_s)) if verdict == "moved" and moved_to_s else label


def answer_moment(
    db: Database,
    origin: str,
    at_s: float,
    before: State,
    after: State,
    moved_to_s: float | None = None,
) -> Label:
    """Say what fed the pump either side of a moment with no flip, or of another near it. Unknown means "not sure"."""
    _need_samples(db, at_s - steps.SNAP_S, at_s + steps.SNAP_S)
    move = Move(at_s, at_s)
    if moved_to_s is not None:
        _check_move(db, at_s, moved_to_s)
        move = Move(moved_to_s, snap_to_step(db, moved_to_s, after, MOVE_SNAP_S, MOVE_SNAP_S))
    unsure = State.UNKNOWN in (before, after)
    kind, stretches = ("unsure", []) if unsure else ("moment", reach.around(db, move.taken_s, before, after))
    with transaction(db):
        replaced = labels.answers_about(db, at_s)
        return _with_moves(labels.append(db, origin, kind, stretches, at_s=at_s, replaces=replaced), move)


def label_now(db: Database, origin: str, state: State, now_s: float, note: str = "", running: bool = True) -> Label:
    """Label the last few minutes, back to the last step: the owner may just have switched over.

    A `running` daemon takes the label up as the present state.
    """
    since_s, until_s = now_s - NOW_REACH_S, just_after(now_s)
    recent = samples.read(db, since_s, until_s)
    if not len(recent) and not len(samples.read(db, now_s - read_checkpoint(db).silence_s, since_s)):
        raise InputError("there is no reading from the last ten minutes to label. See `pondpower status`")
    flipped = flips.between(db, since_s, until_s)
    signs_s = [*steps.among(db, recent).times_s, *(flip.time_s for flip in flipped if flip.cause != "owner")]
    with transaction(db):
        last = _tap_just_before(db, now_s, signs_s)
        same = last and last.stretches[0].state == state
        if last and same and note in ("", last.note) and time.time() - last.made_s < DOUBLE_TAP_S:
            return last
        replaced = [last] if last and not same else []
        if not len(recent) or (now_s - recent.times[-1] > STALE_S and recent.detected[-1] != state):
            if not running:
                raise InputError("the daemon is not running, so there is no reading of this moment to label")
            stretch = now_s, now_s + NOW_REACH_S / 2, state  # a slow sensor has yet to see it
        elif replaced:
            stretch = min(replaced[0].stretches[0].start_s, now_s), until_s, state
        else:
            stretch = max([recent.times[0], *signs_s, *(flip.time_s for flip in flipped)]), until_s, state
        return labels.append(db, origin, "now", [stretch], note=note, replaces=replaced)


def label_stretch(
    db: Database,
    origin: str,
    state: int,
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
    start, end = Move(start_s, start_s), Move(end_s, end_s)
    if snap:
        inward_s = min(steps.SNAP_S, (end_s - start_s) / 3)
        looks = State.GRID if state == STOPPED else State(state)  # to the battery, a stop is a switch to the grid
        start = Move(start_s, snap_to_step(db, start_s, looks, inward_s, inward_s))
        end = Move(end_s, snap_to_step(db, end_s, State(1 - looks), inward_s, inward_s))
    stretch = start.taken_s, min(end.taken_s, just_after(now_s)), state
    return _with_moves(labels.append(db, origin, "stretch", [stretch], note=note), start, end)


def time_near(text: str, near_s: float, now_s: float) -> float:
    """A bare time of day is the one nearest to `near_s`."""
    return parse_time(text, now_s, after_s=near_s - DAY_S / 2)


def keep_label(db: Database, origin: str, label_id: int) -> Label:
    """Stand by a disputed label. It is said again, and is not disputed a second time."""
    with transaction(db):
        old = labels.get(db, label_id)
        if old.undoes:
            raise InputError(f"{label_id} is an undo, not a label")
        if kept := _kept_copy(db, old):
            return kept
        if not old.standing:
            raise InputError(f"label {label_id} is undone already")
        return labels.append(
            db, origin, "kept", old.stretches, note=old.note, flip_id=old.flip_id, at_s=old.at_s, replaces=[old]
        )


def withdraw_label(db: Database, origin: str, label_id: int) -> Label:
    """Take back a disputed label, even if it has been kept or taken back meanwhile."""
    with transaction(db):
        if kept := _kept_copy(db, labels.get(db, label_id)):
            undo.take_back(db, origin, kept.id)  # which brings back the label itself
        label = labels.get(db, label_id)
        return undo.take_back(db, origin, label_id) if label.standing else label


def _kept_copy(db: Database, label: Label) -> Label | None:
    """The label that took this one's place when the owner stood by it lately, perhaps on another phone."""
    recent = () if label.standing else labels.latest(db, KEPT_LATELY)
    kept = (new for new in recent if new.kind == "kept" and new.standing)
    return next((new for new in kept if new.stretches == label.stretches), None)


def _with_moves(label: Label, *moves: Move) -> Label:
    return label._replace(moves=tuple(move for move in moves if abs(move.taken_s - move.given_s) >= 1))


def _tap_just_before(db: Database, now_s: float, signs_s: list[float]) -> Label | None:
    """The owner's last label, if it is a `now` of a moment ago with no sign of a switch since."""
    for label in labels.latest(db, 1):
        if label.kind == "now" and label.standing and label.stretches:
            start_s, end_s, _ = label.stretches[0]
            recent = 0 <= time.time() - label.made_s < CORRECTION_S and start_s <= now_s < end_s + CORRECTION_S
            if recent and all(sign_s <= start_s for sign_s in signs_s):
                return label
    return None


def _stretches(db: Database, flip: Flip, verdict: Verdict) -> list[Stretch]:
    at_s, new, old = flip.time_s, flip.state, State(1 - flip.state)
    if verdict == "wrong":
        return [reach.around(db, at_s, old, new, flip.id)[0], Stretch(at_s, reach.false_spell_end_s(db, flip), old)]
    if verdict == "already":
        return [Stretch(reach.false_spell_start_s(db, flip), at_s, new), reach.around(db, at_s, old, new, flip.id)[1]]
    if verdict == "stopped":
        return [Stretch(at_s, reach.spell_end_s(db, flip), STOPPED)]
    if verdict != "right":
        return []
    if flip.cause != "switch":  # nobody saw when it changed
        return reach.around(db, at_s, old, new)[1:]
    # The model may take a few samples to follow a step, and the label belongs on the step.
    return reach.around(db, snap_to_step(db, at_s, new, _lateness_s(db, at_s), 0, flip.id), old, new, flip.id)


def _ends_a_false_spell(db: Database, flip: Flip, verdict: Verdict) -> bool:
    """If the flip before was wrong, the pump never left the state that this one returns to.

    "Wrong" then means that it did not switch, and so does "right", said of the state, where no step shows a switch.
    """
    before = flips.previous_detected(db, flip)
    if not before or before.state == flip.state or verdict not in ("wrong", "right"):
        return False
    if "wrong" not in labels.verdicts_on(db, before.id):
        return False
    since_s = flip.time_s - _lateness_s(db, flip.time_s)
    near = steps.find(db, since_s - steps.SNAP_S, just_after(flip.time_s))
    return verdict == "wrong" or not (near.times_s >= since_s).any()


def _lateness_s(db: Database, time_s: float) -> float:
    """How long after its step a flip may come."""
    recent_s = samples.read(db, time_s - steps.SNAP_S, just_after(time_s)).times[-flips.LOOK_BACK - 1 :]
    return max([60.0, *(time_s - recent_s).tolist()])


def _moved(db: Database, flip: Flip, to_s: float | None) -> list[Stretch]:
    if to_s is None:
        raise InputError("say when it switched")
    _check_move(db, flip.time_s, to_s)
    half_way_s = min(MOVE_SNAP_S, abs(to_s - flip.time_s) / 2)  # never back onto the flip itself
    reach_s = (half_way_s, MOVE_SNAP_S) if to_s > flip.time_s else (MOVE_SNAP_S, half_way_s)
    to_s = snap_to_step(db, to_s, flip.state, *reach_s)
    (start_s, _, old), (_, end_s, new) = reach.around(db, to_s, State(1 - flip.state), flip.state, flip.id)
    start_s = min(max(start_s, to_s - REACH_S), flip.time_s)
    end_s = max(min(end_s, to_s + REACH_S), just_after(flip.time_s))
    return [Stretch(start_s, to_s, old), Stretch(to_s, end_s, new)]


def _check_move(db: Database, asked_s: float, to_s: float) -> None:
    if abs(to_s - asked_s) > MAX_MOVE_S:
        raise InputError(f"say when it switched, within a day of {spoken(asked_s)}")
    _need_samples(db, to_s - steps.SNAP_S, to_s + steps.SNAP_S)
    if to_s > (samples.extent(db) or (0, 0))[1]:
        raise InputError(f"{spoken(to_s)} is in the future, or after the last reading")


def _need_samples(db: Database, start_s: float, end_s: float) -> None:
    if next(samples.blocks(db, start_s, end_s), None) is None:
        raise InputError(f"no readings are stored from {spoken(start_s)} to {spoken(end_s)}")
