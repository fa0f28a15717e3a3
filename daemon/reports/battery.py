"""The battery's usable capacity, and whether it is fading.

A discharge is compared only with earlier ones that began no fuller, ended no lower and fed no smaller pump. So poor
sun, a stop or a hand on the switch, which all make a discharge short, cannot pass for wear.
"""

from collections.abc import Iterable
from datetime import date

import msgspec
from msgspec import Struct

from ...drivers.durations import DAY_S
from ...drivers.reading import Measures
from ...models.forecast.recent import quantile
from ..store import batteries, import_notes, samples
from ..store.database import Database, read_note, write_note
from . import discharges
from .dates import midnight_s
from .discharges import Discharge

NOTE = "battery_health"
WEEK_S = 7 * DAY_S
EARLY_WEEKS = (0, 1, 2, 3, 4, 6, 9, 13, 19, 26, 33, 40, 47)  # every season of its first year, at a bounded cost
RECENT_WEEKS = 4
MIN_DISCHARGES = 3  # before the usual voltages can be told
ENOUGH = 5  # discharges, whose median no odd day can move
TOLERANCE = 0.06  # of the range from full to the cut-off
SAME_PUMP = 0.85  # of the current
FADED, RECOVERED = 0.75, 0.8
NEWS = 0.05  # the evidence changes only for this much more, or less, so that the owner is not told daily


class Limits(Struct):
    """The voltages between which this battery is used."""

    full_v: float
    cut_off_v: float

    @property
    def tolerance_v(self) -> float:
        return TOLERANCE * abs(self.full_v - self.cut_off_v)

    def spanned_by(self, discharge: Discharge) -> bool:
        slack_v = self.tolerance_v
        return discharge.start_v >= self.full_v - slack_v and discharge.end_v <= self.cut_off_v + slack_v


class Health(Struct):
    limits: Limits | None = None
    amp_hours: float | None = None  # the median of the last full discharges
    kwh: float | None = None
    share: float | None = None  # of what it gave early in its life
    fading: str | None = None  # the evidence
    fading_share: float = 1.0  # when that was written


class _Kept(Struct):
    battery: tuple[str, date | None]  # the kind of sensor, and when it was fitted
    data: tuple[int, int]  # the day of the last reading, and the number of imports
    health: Health


def health(db: Database, measures: Measures, horizon_s: float, keep: bool = False) -> Health:
    """Of the battery in use. It is worked out once a day, if the daemon is there to `keep` it."""
    first_s, last_s = samples.extent(db, horizon_s) or (0, 0)
    fitted = max(batteries.fitted(db), default=None)
    battery, data = (measures, fitted), (int(last_s // DAY_S), import_notes.count(db))
    notes = read_note(db, NOTE, list[_Kept]) or []
    kept = next((note for note in notes if note.battery == battery), None)
    before = kept.health if kept else Health()
    if kept and kept.data == data:
        return before
    found = assess(db, measures, max(first_s, midnight_s(fitted) if fitted else 0), last_s, before)
    if keep:
        replaced = [note for note in notes if note is not kept][-1:]  # kept in case the new battery is taken back
        write_note(db, NOTE, msgspec.to_builtins([*replaced, _Kept(battery, data, found)]))
    return found


def assess(db: Database, measures: Measures, since_s: float, until_s: float, before: Health) -> Health:
    """Of one battery's life. What was known `before` stands while nothing new shows, as in a dark winter."""
    recent_s = max(until_s - RECENT_WEEKS * WEEK_S, since_s)
    early = _in_weeks(db, measures, since_s, (since_s + week * WEEK_S for week in EARLY_WEEKS), recent_s)
    recent = _in_weeks(db, measures, since_s, (recent_s + week * WEEK_S for week in range(RECENT_WEEKS)), until_s)
    if len(known := early + recent) < MIN_DISCHARGES:
        return before
    cut_off_v = max(quantile(one.end_v for one in some) for some in (known, recent) if some)  # it may have been raised
    limits = Limits(quantile((one.start_v for one in known), 0.8), cut_off_v)
    last = [one for one in recent if limits.spanned_by(one)][-ENOUGH:]
    found = msgspec.structs.replace(before, limits=limits)
    if len(last) < (ENOUGH if before.share else 1):
        return found
    found.amp_hours, found.kwh = quantile(one.amp_hours for one in last), quantile(one.kwh for one in last)
    if len(last) == ENOUGH and (early_ah := _early_ah(known, last, limits)):
        found.share = share = found.amp_hours / early_ah
        low = sum(one.amp_hours <= FADED * early_ah for one in last)
        is_news = abs(share - before.fading_share) >= NEWS if before.fading else low >= ENOUGH - 1
        if share > RECOVERED:
            found.fading = None
        elif is_news:
            found.fading_share = share
            found.fading = (
                f"a full discharge now gives {found.amp_hours:.1f} Ah, "
                f"which is {1 - share:.0%} less than the {early_ah:.1f} Ah that it once gave"
            )
    return found


def _in_weeks(
    db: Database, measures: Measures, fitted_s: float, starts_s: Iterable[float], until_s: float
) -> list[Discharge]:
    """A week at a time, which keeps the daemon small."""
    weeks = ((start_s, min(start_s + WEEK_S, until_s)) for start_s in starts_s if start_s < until_s)
    return [one for week in weeks for one in discharges.between(db, measures, *week) if one.start_s >= fitted_s]


def _early_ah(known: list[Discharge], last: list[Discharge], limits: Limits) -> float | None:
    """The median of the first discharges that had it no easier than the last ones. The fullest go before the rest."""
    start_v, end_v = quantile(one.start_v for one in last), quantile(one.end_v for one in last)
    amps, slack_v = quantile(one.amps for one in last), limits.tolerance_v
    alike = [
        one
        for one in known
        if one.end_s < last[0].end_s
        and one.start_v <= start_v + slack_v
        and one.end_v >= end_v - slack_v
        and one.amps >= SAME_PUMP * amps
    ]
    alike.sort(key=lambda one: -min(one.start_v, start_v - slack_v))
    return quantile(one.amp_hours for one in alike[:ENOUGH]) if len(alike) >= ENOUGH else None
