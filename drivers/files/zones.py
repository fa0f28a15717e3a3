"""Time zones, for whole columns of times. A zone of None is this machine's."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError

Ints = NDArray[np.int64]
DAY_S = 86400
CLOCKS_CHANGE_EVERY_S = 900  # every zone changes its clocks on a quarter of an hour


def find_zone(name: str | None) -> tzinfo | None:
    if name is None:
        return None
    if name.upper() in ("UTC", "GMT", "Z"):
        return UTC
    try:
        if fixed := re.fullmatch(r"(?:UTC|GMT)?([-+])(\d\d?):?([0-5]\d)?", name):
            offset = timedelta(hours=int(fixed[2]), minutes=int(fixed[3] or 0))
            return timezone(-offset if fixed[1] == "-" else offset)
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError) as error:
        raise InputError(f"--zone `{name}` is not a time zone such as Europe/London, UTC or +01:00") from error


def utc_offsets_s(times_s: Ints, zone: tzinfo | None) -> Ints:
    """Looks up each day once, and only on a day when the clocks change does it look closer."""
    days_s = times_s // DAY_S * DAY_S
    offsets_s = _look_up(days_s, zone)
    changing = offsets_s != _look_up(days_s + DAY_S, zone)
    if changing.any():
        offsets_s[changing] = _look_up(times_s[changing] // CLOCKS_CHANGE_EVERY_S * CLOCKS_CHANGE_EVERY_S, zone)
    return offsets_s


def possible_offsets_s(wall_s: Ints, zone: tzinfo | None) -> tuple[Ints, Ints, NDArray[np.bool_]]:
    """The offsets at which a wall clock first and last showed each time, and whether it ever did."""
    before_s, after_s = utc_offsets_s(wall_s - DAY_S, zone), utc_offsets_s(wall_s + DAY_S, zone)
    if np.array_equal(before_s, after_s):
        return before_s, after_s, np.ones(len(wall_s), np.bool_)
    early = utc_offsets_s(wall_s - before_s, zone) == before_s
    late = utc_offsets_s(wall_s - after_s, zone) == after_s
    return np.where(early, before_s, after_s), np.where(late, after_s, before_s), early | late


def _look_up(times_s: Ints, zone: tzinfo | None) -> Ints:
    starts = np.flatnonzero(np.diff(times_s, prepend=times_s[:1] - 1))
    epoch = datetime.fromtimestamp(0, UTC)
    offsets = [(epoch + timedelta(seconds=s)).astimezone(zone).utcoffset() for s in times_s[starts].tolist()]
    offsets_s = np.array([offset.total_seconds() if offset else 0 for offset in offsets], np.int64)
    return np.repeat(offsets_s, np.diff(starts, append=len(times_s)))
