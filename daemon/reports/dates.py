"""Local days and months."""

from datetime import date, datetime, timedelta

from ...drivers.errors import InputError

FIRST_DAY = date(1971, 1, 1)


def midnight_s(day: date) -> float:
    return datetime(day.year, day.month, day.day).timestamp()


def day_after(day: date) -> date:
    return day + timedelta(days=1)


def month_starts(since_s: float, until_s: float) -> list[date]:
    """Of the months that a range touches."""
    starts = [date.fromtimestamp(since_s).replace(day=1)]
    while midnight_s(following := (starts[-1] + timedelta(days=31)).replace(day=1)) < until_s:
        starts.append(following)
    return starts


def parse_day(text: str, latest: date) -> date:
    try:
        day = date.fromisoformat(text.strip())
    except ValueError as error:
        raise InputError(f"{text[:40]!r} is not a date. Write it as 2027-01-31") from error
    if not FIRST_DAY <= day <= latest:
        raise InputError(f"the date must be from {FIRST_DAY} to {latest}, not {day}")
    return day
