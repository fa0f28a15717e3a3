"""The product checking itself: how long the live answer differed from what became known later."""

from typing import Literal

from msgspec import Struct

from ...drivers.durations import DAY_S
from ..store import samples, timeline
from ..store.database import Database

DAYS = 30
LEAST_S = DAY_S / 2
SILENT_S = 2 * DAY_S  # a truth topic that has said nothing for this long is gone


class SelfCheck(Struct):
    against: Literal["hindsight", "truth"]
    days: float  # that could be compared
    minutes_a_day: float

    def sentence(self) -> str:
        count, minutes = round(self.days), round(self.minutes_a_day)
        period = (
            f"In the last {DAYS} days" if count >= DAYS - 1 else f"Over {max(count, 1)} recent day{'s' * (count > 1)}"
        )
        length = f"{minutes} minute{'s' * (minutes > 1)}" if self.minutes_a_day >= 1 else "under a minute"
        if self.against == "truth":
            return f"{period} the live answer differed from your truth topic for {length} a day."
        return (
            f"{period} the live answer differed from hindsight for {length} a day. "
            "That is pondpower checking itself, so both could be wrong."
        )


def self_check(db: Database) -> SelfCheck | None:
    """Against the truth topic if it has spoken for long enough. Time with no live answer is left out."""
    until_s = samples.present_s(db)
    since_s = until_s - DAYS * DAY_S
    live = timeline.detected(db, since_s, until_s)

    def compared(against: Literal["hindsight", "truth"], later: timeline.Timeline) -> SelfCheck | None:
        both_s = live.known_s(since_s, until_s) - live.outside(later).known_s(since_s, until_s)
        if both_s < LEAST_S:
            return None
        minutes = live.where_unlike(later).known_s(since_s, until_s) / 60
        return SelfCheck(against, round(both_s / DAY_S, 1), round(minutes * DAY_S / both_s, 1))

    truth = timeline.from_truth_topic(db, since_s)
    speaking = truth.known_s(until_s - SILENT_S, until_s) > 0
    return (compared("truth", truth) if speaking else None) or compared("hindsight", timeline.settled(db, since_s))
