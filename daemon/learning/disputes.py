"""Labels that the readings contradict. They count in the report, but are not learned from, and the review asks."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np
from msgspec import Struct, to_builtins
from numpy.typing import NDArray

from ...drivers.reading import State
from ..store import hindsight, summaries, timeline
from ..store.database import Database, read_note, write_note
from ..store.timeline import Stretch, Timeline
from ..times import DAY_S, HOUR_S

NOTE = "disputes"
LEAST_S = 5 * 60  # a label that differs for less is only a little early or late
RESTING = 0.3  # of the pump's current
USUALLY = 0.9
WEEK_S = 7 * DAY_S
MAX_AUTOMATIC = 200  # the newest are kept
PERIOD_S = summaries.WIDTHS_S[0]


class Dispute(Struct, frozen=True, array_like=True):
    start_s: float
    end_s: float
    state: int  # that the label gives
    physical: bool  # the battery rested or drained against it. Otherwise only hindsight is against it
    label_id: int | None = None  # the owner's, which is set aside whole. Of an automatic one, only this stretch is


def stored(db: Database) -> list[Dispute]:
    """Those of which the label still stands."""
    found = read_note(db, NOTE, list[Dispute]) or []
    return [dispute for dispute in found if _stands(db, dispute)]


def update(db: Database) -> None:
    against = timeline.labelled(db).where_unlike(timeline.settled(db, certainty=hindsight.SURE))
    telling_hours = cache(partial(_telling_hours, db))
    found = [
        dispute
        for part in against.stretches()
        for dispute in _disputes(db, part, telling_hours(int(part.start_s // WEEK_S)))
    ]
    owners = {dispute.label_id: dispute for dispute in sorted(found, key=lambda dispute: dispute.physical)}
    owners.pop(None, None)
    found = [*owners.values(), *[dispute for dispute in found if not dispute.label_id][-MAX_AUTOMATIC:]]
    if found != (read_note(db, NOTE, list[Dispute]) or []):
        write_note(db, NOTE, to_builtins(found))


def believed(db: Database, since_s: float, until_s: float) -> Timeline:
    """What the labels say, without those that are set aside."""
    found = stored(db)
    said = timeline.labelled(db, since_s, until_s, without=[item.label_id for item in found if item.label_id])
    return said.outside(Timeline.covering([(item.start_s, item.end_s) for item in found if not item.label_id]))


def _stands(db: Database, dispute: Dispute) -> bool:
    if dispute.label_id:
        return any(said.id == dispute.label_id for said in timeline.owners_labels(db, dispute.start_s, dispute.end_s))
    return bool(timeline.labelled(db, dispute.start_s, dispute.end_s).at(dispute.start_s)[0] == dispute.state)


def _disputes(db: Database, part: Stretch, telling_hours: NDArray[np.bool_]) -> Iterator[Dispute]:
    """Hindsight can be wrong, so it outweighs neither an automatic label nor one that the owner has confirmed."""
    minutes_s = np.arange(part.start_s, part.end_s, 60)
    telling = telling_hours[_hour_of(minutes_s)]
    certain = timeline.settled(db, part.start_s, part.end_s, hindsight.CERTAIN).covers(minutes_s)
    owners = [said for said in timeline.owners_labels(db, part.start_s, part.end_s) if said.state == part.state]
    for said in owners:
        within = (minutes_s >= said.start_s - 60) & (minutes_s < said.end_s)
        least_s = min(LEAST_S, said.whole_s / 2)
        physical = 60 * int((within & telling).sum()) >= least_s
        if physical or (said.kind != "kept" and 60 * int((within & certain).sum()) >= least_s):
            yield Dispute(max(part.start_s, said.start_s), min(part.end_s, said.end_s), part.state, physical, said.id)
    if not owners and 60 * telling.sum() >= 2 * LEAST_S:
        yield Dispute(*part, physical=True)


def _telling_hours(db: Database, week: int) -> NDArray[np.bool_]:
    """The hours of the day at which the current alone tells the source, around a week: those with no sun.

    The battery then drains while it feeds the pump, and otherwise rests.
    """
    since_s, until_s = (week - 1) * WEEK_S, (week + 2) * WEEK_S
    periods = summaries.read(db, PERIOD_S, since_s, until_s)
    settled = timeline.settled(db, since_s, until_s)
    states = settled.at(periods.starts_s)
    states[states != settled.at(periods.starts_s + PERIOD_S - 1)] = State.UNKNOWN
    amps, feeding = periods.amps.sums / periods.counts, states == State.BATTERY
    if not feeding.any():
        return np.zeros(24, np.bool_)
    signed = amps.min() < -RESTING * np.abs(amps).max() / 10
    drains_a = np.maximum(-amps, 0) if signed else amps
    least_a = RESTING * np.quantile(drains_a[feeding], 0.8)
    usual = np.where(feeding, drains_a > least_a, np.abs(amps) <= least_a)[states != State.UNKNOWN]
    hours = _hour_of(periods.starts_s[states != State.UNKNOWN])
    telling: NDArray[np.bool_] = np.bincount(hours, usual, 24) > USUALLY * np.bincount(hours, minlength=24)
    return telling


def _hour_of(times_s: NDArray[np.floating]) -> NDArray[np.intp]:
    return (times_s % DAY_S // HOUR_S).astype(np.intp)
