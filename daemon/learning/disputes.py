"""Labels that the readings contradict. They count in the report, but are not learned from, and the review asks."""

from collections.abc import Iterator
from functools import cache, partial

from msgspec import Struct, to_builtins

from ..store import hindsight, timeline
from ..store.database import Database, read_note, write_note
from ..store.timeline import Stretch, Timeline
from .physics import WEEK_S, plain_states

NOTE = "disputes"
LEAST_S = 5 * 60  # a label that differs for less is only a little early or late


class Dispute(Struct, frozen=True, array_like=True):
    start_s: float
    end_s: float
    state: int  # that the label gives
    physical: bool  # the battery rested or drained against it. Otherwise only hindsight is against it
    label_id: int | None = None  # the owner's, which is set aside whole. Of an automatic one, only this stretch is


def stored(db: Database) -> list[Dispute]:
    """As the last job found them, oldest first. A label may have been undone since."""
    return read_note(db, NOTE, list[Dispute]) or []


def stands(db: Database, dispute: Dispute) -> bool:
    if dispute.label_id:
        return any(said.id == dispute.label_id for said in timeline.owners_labels(db, dispute.start_s, dispute.end_s))
    return bool(timeline.labelled(db, dispute.start_s, dispute.end_s).at(dispute.start_s)[0] == dispute.state)


def update(db: Database) -> None:
    plain_in = cache(partial(plain_states, db))
    against = timeline.labelled(db).where_unlike(timeline.settled(db)).stretches()
    found = [dispute for part in against for dispute in _disputes(db, part, plain_in(int(part.start_s // WEEK_S)))]
    # One for each label of the owner's, and a physical one if there is any.
    owners = {dispute.label_id: dispute for dispute in sorted(found, key=lambda dispute: dispute.physical)}
    found = [dispute for dispute in found if not dispute.label_id or owners[dispute.label_id] is dispute]
    if found != stored(db):
        write_note(db, NOTE, to_builtins(found))


def believed(db: Database, since_s: float, until_s: float) -> Timeline:
    """The labels that are not set aside. What lies under one that is was never checked, and is left out too."""
    found = stored(db)
    said = timeline.labelled(db, since_s, until_s, blank=[item.label_id for item in found if item.label_id])
    return said.outside(Timeline.covering([(item.start_s, item.end_s) for item in found if not item.label_id]))


def _disputes(db: Database, part: Stretch, plain: Timeline) -> Iterator[Dispute]:
    """Hindsight can be wrong, so it outweighs neither an automatic label nor one that the owner has confirmed."""
    labelled = Timeline.of([part])
    physical = labelled.where_unlike(plain)
    sure = labelled.where_unlike(timeline.settled(db, part.start_s, part.end_s, hindsight.SURE))
    owners = [said for said in timeline.owners_labels(db, part.start_s, part.end_s) if said.state == part.state]
    for said in owners:
        range_s = max(part.start_s, said.start_s), min(part.end_s, said.end_s)
        least_s = min(LEAST_S, said.whole_s / 2)
        is_physical = physical.known_s(*range_s) >= least_s
        if is_physical or (said.kind != "kept" and sure.known_s(*range_s) >= least_s):
            yield Dispute(*range_s, part.state, is_physical, said.id)
    automatic = physical.outside(Timeline.covering([(said.start_s, said.end_s) for said in owners]))
    if automatic.known_s(part.start_s, part.end_s) >= LEAST_S:
        yield Dispute(*part, physical=True)
