"""Times and figures as the pages show them. Each function is a template filter."""

import re
from datetime import date, datetime

from markupsafe import Markup, escape

from ..store.timeline import Stretch, Timeline, word
from ..times import at_on, duration, iso, short_day


def when(time_s: float, after_s: float | None = None) -> str:
    """Without the day, if that is the day of `after_s`."""
    moment = datetime.fromtimestamp(time_s)
    clock = f"{moment:%H:%M}{' (after the clocks went back)' if moment.fold else ''}"
    if after_s is not None and datetime.fromtimestamp(after_s).date() == moment.date():
        return clock
    return f"{short_day(time_s)}, {clock}"


def dated(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def plain(value: float | list[float] | None) -> str:
    """For a field, as the owner would type it."""
    return ", ".join(map(plain, value)) if isinstance(value, list) else "" if value is None else f"{value:.12g}"


def field(time_s: float) -> str:
    """The value of a datetime-local input."""
    return datetime.fromtimestamp(time_s).isoformat(timespec="minutes")


def stamp(time_s: float) -> str:
    """For a link."""
    return iso(max(time_s, 0))


def lasting(length_s: float) -> str:
    return duration(max(length_s, 0))


def source(state: int) -> str:
    return word(state)


def joined(stretches: list[Stretch]) -> list[Stretch]:
    """Neighbours of one state become one."""
    return Timeline.of(stretches).stretches()


def figure(value: float, digits: int | None = None) -> str:
    return f"{value:,.{int(abs(value) < 99.95) if digits is None else digits}f}"


def sentence(text: str) -> Markup:
    """Messages are written to follow "Error:" in a terminal. On a page they stand alone, and `code` is set as code."""
    whole = escape(text[:1].upper() + text[1:] + "." * (not text.endswith((".", "?"))))
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", whole))


FILTERS = (when, at_on, short_day, dated, plain, field, stamp, lasting, source, joined, figure, sentence)
