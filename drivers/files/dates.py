"""Dates and times as people spell them. dateutil reads them, but it is not left to guess the order of a date."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from dateutil import parser  # type: ignore[import-untyped, unused-ignore]

from ..errors import InputError
from .columns import words_in
from .options import DateOrder

# The time of day within a cell: 14:30:05, 14.30.05, or 143005 after a date with no punctuation.
CLOCK = re.compile(
    r"^(?P<before>.*?)"
    r"(?P<hour>(?<!\d)\d\d?(?=:)|(?<=\d[ T_])\d\d(?=[-.]\d\d[-.]\d\d(?!\d))|(?<=^\d{8})\d\d|(?<=^\d{8}T)\d\d)"
    r"(?P<mark>[-.:]?)(?P<minute>[0-5]\d|\d)(?:(?P=mark)(?P<second>(?:[0-5]\d|60|\d)(?:[.,]\d+)?))?(?![\d:])(?P<after>.*)",
    re.ASCII,
)
# A date whose order does not show, such as 01/02/2026.
SHORT_FIRST = re.compile(r"(?<![\d:])(?P<date>\d\d?(?P<mark>[-/. ]) ?\d\d?(?P=mark) ?(?P<last>\d{4}|\d\d(?!:)))(?!\d)")
# A date with no time of day. A spreadsheet gives one as its midnight, or as a whole day number.
WHOLE_DAY = re.compile(
    r"(?:\d{1,4}[-/. ]+\w{1,9}[-/., ]+\d{1,4}|[a-z]{3,9} \d\d?,? \d{4}|20\d{6}|[45]\d{4}(?:\.0)?)"
    r"(?:[ T]+(?:0?0:00(?::00(?:\.0+)?)?|12:00(?::00)? AM)(?:Z|[-+][\d:]+)?)?",
    re.IGNORECASE,
)
MERIDIEM = re.compile(r"[ap]\.?\s?m\.?", re.IGNORECASE)
TIME_OF_DAY = re.compile(rf"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?{MERIDIEM.pattern})?", re.IGNORECASE)
# 260621 could be in any order. 2026-06-2 and 2026-06-21 1 have lost their ends.
NO_ORDER_OR_CUT_OFF = re.compile(r"(?<!\d)\d{6}(?!\d)|^\d{4}-0\d-\d$|^\d+[-/.]\d+[-/.]\d+[ T]\d\d?$")
NO_DATE, OTHER_DATE = datetime(1, 1, 1), datetime(4, 3, 2)


def is_moment(cell: str) -> bool:
    """Whether it looks like a date with a time, or like Unix time."""
    clock = CLOCK.match(cell)
    return bool(re.match(r"\d{10}", cell) or (clock and re.search(r"\d{4}|\d\W.*\d", clock["before"])))


def possible_orders(text: str) -> list[DateOrder]:
    """The orders in which people write this spelling, or nothing if it shows its own."""
    if not (date := SHORT_FIRST.search(text)):
        return []
    if date["mark"] == ".":  # nobody writes the month first with dots
        return ["dmy"]
    return ["dmy", "mdy", "ymd"] if date["mark"] == "-" and len(date["last"]) == 2 else ["dmy", "mdy"]


def only_the_year_moves(text: str, following: str) -> bool:
    """As from 26/10/24 to 26/10/25, which are more likely to be two days of 2026."""
    one, other = SHORT_FIRST.search(text), SHORT_FIRST.search(following)
    if not (one and other and len(one["last"]) == 2):
        return False
    return one["date"][:-2] == other["date"][:-2] and abs(int(one["last"]) - int(other["last"])) == 1


def parse_moment(text: str, order: DateOrder | None) -> datetime | None:
    def year_first(date: re.Match[str]) -> str:
        parts = dict(zip(order or "", re.findall(r"\d+", date[0]), strict=True))
        return f"{'20' * (len(parts['y']) == 2)}{parts['y']}-{parts['m']}-{parts['d']}"

    text = re.sub(r"(\d{4})年 ?(\d\d?)月 ?(\d\d?)日", r"\1-\2-\3 ", " ".join(text[:100].split()))
    # dateutil would take GMT+1 for an hour behind, and does not know these marks around a date.
    text = re.sub(r"(?i)(UTC|GMT) ?(?=[-+]\d)|(?<=\d)[T_:](?= )|[\[\]]", " ", text)
    text = re.sub(r"(?i)\b([ap])\. m\.", r"\1m", text)
    text = re.sub(r"(?i)(?<= (?:1[3-9]|2[0-3]):00) ?p\.?m\.?", "", text)  # 14:00 PM
    text, day_ends = re.subn(r"(?<= )24:00", "00:00", text)
    if NO_ORDER_OR_CUT_OFF.search(text):
        return None
    try:
        text = SHORT_FIRST.sub(year_first, text)
        moment: datetime = parser.parse(text, default=NO_DATE, tzinfos=_fixed_zone)
        # dateutil takes what is missing from the default, so a date is whole only if another default changes nothing.
        in_doubt = 1 in (moment.year, moment.month, moment.day)
        if in_doubt and moment != parser.parse(text, default=OTHER_DATE, tzinfos=_fixed_zone):
            return None
        return moment + timedelta(days=day_ends)
    except (ValueError, ArithmeticError):
        return None


def find_zone(name: str) -> tzinfo:
    try:
        if fixed := re.fullmatch(r"(?:UTC|GMT)?([-+])(\d\d?):?([0-5]\d)?", name):
            offset = timedelta(hours=int(fixed[2]), minutes=int(fixed[3] or 0))
            return timezone(-offset if fixed[1] == "-" else offset)
        return UTC if name.upper() in ("UTC", "GMT", "Z") else ZoneInfo(name)
    except (LookupError, ValueError, OSError) as error:
        raise InputError(f"--zone `{name}` is not a time zone such as Europe/London, UTC or +01:00") from error


def zone_in_name(name: str) -> tzinfo | None:
    """That of a column such as `Time (UTC)`, `Date Time, GMT-05:00`, `Time (+02:00)` or `Time (Europe/Paris)`."""
    for place in re.findall(r"[A-Z][a-z]+(?:/[A-Z][\w-]+)+", name):
        with suppress(InputError):  # such as Date/Time
            return find_zone(place)
    if not (offset := re.search(r"(?i)(?:UTC|GMT|[(\[](?=.\d\d:\d\d)) ?([-+\u2212]) ?(\d+(?:[:.,]\d+)?)", name)):
        return UTC if words_in(name) & {"utc", "gmt"} else None
    try:
        return find_zone(offset[1].replace("\u2212", "-") + offset[2])
    except InputError as error:
        raise InputError(f"the offset in `{name}` is not clear. Give it with --zone, such as +05:30") from error


def _fixed_zone(name: str | None, offset_s: int | None) -> tzinfo | None:
    if name and offset_s is None:
        raise ValueError("a name such as IST or CST stands for several zones")
    return None if offset_s is None else timezone(timedelta(seconds=offset_s))
