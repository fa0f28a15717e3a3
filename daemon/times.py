"""Times as people write and read them, in the machine's zone."""

import math
import re
import time
from datetime import datetime, timedelta
from typing import Literal

from ..drivers.durations import DAY_S, HOUR_S
from ..drivers.errors import InputError

_UNITS_S = {"s": 1, "m": 60, "h": HOUR_S, "d": DAY_S, "w": 7 * DAY_S}
_AGO = re.compile(r"(\d{1,6}(?:\.\d+)?) ?(s|sec|second|m|min|minute|h|hr|hour|d|day|w|week)s?(?: ago)?")
_CLOCK = re.compile(r"(today|yesterday|last night)?,? ?(?:(\d{1,2})(?::(\d\d))?(?::(\d\d))? ?([ap]m)?)?")
RELEASED_S = 1_767_225_600  # 2026: a clock that says less has not been set
LAST_S = 4102444800  # the year 2100


class RepeatedTime(InputError):
    """A local time in the hour that comes twice when the clocks go back."""

    def __init__(self, first_s: float, second_s: float) -> None:
        self.first_s, self.second_s = first_s, second_s
        super().__init__(
            f"the clocks went back, so {at_on(first_s)} came twice. "
            f"Write {iso(first_s, 'seconds')} for the first, or {iso(second_s, 'seconds')} for the second"
        )


def iso(time_s: float, timespec: Literal["milliseconds", "seconds"] = "milliseconds") -> str:
    """ISO 8601 with an offset. Times for programs always have milliseconds, since parsers dislike a mixture."""
    return datetime.fromtimestamp(round(time_s, 3)).astimezone().isoformat(timespec=timespec)


def spoken(time_s: float) -> str:
    """In full, for where the year or the second may matter."""
    return datetime.fromtimestamp(time_s).strftime("%a %d %b %Y, %H:%M:%S")


def short_day(time_s: float) -> str:
    """Such as "Mon 4 Jan", with the year if it is not this one."""
    moment = datetime.fromtimestamp(time_s)
    return f"{moment:%a} {moment.day} {moment:%b}" + ("" if moment.year == datetime.now().year else f" {moment.year}")


def at_on(time_s: float) -> str:
    """Such as "14:05 on Mon 4 Jan"."""
    return f"{datetime.fromtimestamp(time_s):%H:%M} on {short_day(time_s)}"


def duration(seconds: float) -> str:
    for unit, size_s in (("days", DAY_S), ("h", HOUR_S), ("min", 60)):
        if seconds >= 2 * size_s:
            return f"{seconds / size_s:.0f} {unit}"
    return f"{seconds:.0f} s"


def parse_time(text: str, now_s: float | None = None, after_s: float | None = None) -> float:
    """Read `now`, `2h ago`, `23:00`, `yesterday 11pm`, ISO 8601 or Unix seconds.

    A bare time of day is the latest one until now or, given `after_s`, the first one after that.
    """
    now_s = time.time() if now_s is None else now_s
    words = " ".join(text.lower().split())
    try:
        found = _read(words, now_s, after_s)
        if not 0 <= found < LAST_S:
            raise ValueError
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{text[:40]!r} is not a time. Write 23:00, 'yesterday 23:00', '2h ago' or '2027-01-31 23:00'"
        ) from error
    return found


def parse_range(since: str | None, until: str | None, now_s: float | None = None) -> tuple[float, float]:
    """An end that is not given is open."""
    since_s, until_s = parse_time(since, now_s) if since else 0.0, parse_time(until, now_s) if until else math.inf
    if since and until_s <= since_s:
        raise InputError("`until` must be later than `since`")
    return since_s, until_s


def _read(words: str, now_s: float, after_s: float | None) -> float:
    if words == "now":
        return now_s
    if ago := _AGO.fullmatch(words):
        return now_s - float(ago[1]) * _UNITS_S[ago[2][0]]
    if re.fullmatch(r"0|\d{9,10}(\.\d+)?", words):
        return float(words)
    clock = _CLOCK.fullmatch(words)
    if not clock or not (clock[3] or clock[5] or (clock[1] in ("today", "yesterday") and not clock[2])):
        # A + in a query string arrives as a space.
        return _seconds(datetime.fromisoformat(re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:\d\d)$", r"\1+\2", words).upper()))
    day, half = clock[1], clock[5]
    hour, minute, second = (int(part or 0) for part in clock.group(2, 3, 4))
    if half:
        hour = datetime.strptime(f"{hour}", "%I").hour + (12 if half == "pm" else 0)
    anchor = datetime.fromtimestamp(now_s if day or after_s is None else after_s)
    moment = anchor.replace(hour=hour, minute=minute, second=second, microsecond=0, fold=0)
    if day:
        days = -1 if day == "yesterday" or (day == "last night" and hour >= 12) else 0
    elif after_s is None:
        days = -1 if moment > anchor else 0
    else:
        days = 1 if moment <= anchor else 0
    return _seconds(moment + timedelta(days=days))


def _seconds(moment: datetime) -> float:
    first_s, second_s = moment.timestamp(), moment.replace(fold=1).timestamp()
    if first_s < second_s:
        raise RepeatedTime(first_s, second_s)
    if first_s > second_s:
        raise InputError(f"the clocks went forward, so there was no {moment:%H:%M} on {short_day(first_s)}")
    return first_s
