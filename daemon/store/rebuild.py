"""Working out summaries and spans again from the samples."""

from ...drivers.durations import DAY_S
from ...drivers.reading import MILLI
from ..gaps import unbroken
from . import samples, spans, summaries
from .blocks import Samples
from .database import Database
from .timeline import detected
from .units import to_ms


def summaries_of(db: Database, start_s: float, end_s: float) -> None:
    """Of the whole days that a range touches."""
    for block in samples.blocks(db, *summaries.forget(db, start_s, end_s)):
        summaries.add(db, block.samples)


def lost_summaries(db: Database) -> None:
    """Of each day that has more samples than its summaries count."""
    days = db.execute("SELECT start_ms / ?1 * ?1, sum(count) FROM blocks GROUP BY 1", (to_ms(DAY_S),)).fetchall()
    for start_ms, count in days:
        day_s = start_ms / MILLI
        if any(
            summaries.read(db, width_s, day_s, day_s + DAY_S).counts.sum() < count for width_s in summaries.WIDTHS_S
        ):
            summaries_of(db, day_s, day_s)


def lost_spans(db: Database) -> None:
    """Wherever there are samples with a state, and no span."""
    known, last = detected(db), Samples.join([])
    for block in samples.blocks(db):
        joined, last = Samples.join([last, block.samples]), block.samples[-1:]
        if (lost := ~known.covers(joined.times[:-1]) & (joined.times[1:] > joined.times[:-1])).any():
            spans.add(db, joined, block.run, lost & unbroken(joined.times))
