"""Reads a form's times, and asks the owner back where one is ambiguous or looks mistyped."""

from datetime import date
from typing import NoReturn

from flask import Response, abort, render_template, request

from ...drivers.durations import DAY_S
from ...drivers.errors import InputError
from ..labelling.answers import LONG_STRETCH_S
from ..store.timeline import word
from ..times import RepeatedTime, at_on, duration, parse_time
from .wording import dated

FIELD_STEP_S = 60  # a field holds whole minutes
FAR_FROM_THE_CHART_S = 20 * DAY_S  # a slip in the month or the year


def time_field(name: str) -> float:
    """A time picked on the chart comes with its offset, so only a typed one can be ambiguous."""
    if not (text := request.form.get(f"{name}_picked") or request.form.get(name)):
        raise InputError("a time is missing. Pick it on the chart, or fill in its field")
    try:
        return parse_time(text)
    except RepeatedTime as twice:
        choices = {
            f"{twice.first_s:.0f}": "The first, before the clocks went back",
            f"{twice.second_s:.0f}": "The second, after they went back",
        }
        _ask(f"Which {at_on(twice.first_s)}?", "That time came twice in the night.", f"{name}_picked", choices)


def is_changed(name: str) -> bool:
    """Whether a field that came filled in has been picked or typed anew."""
    form = request.form
    return bool(form.get(f"{name}_picked")) or form.get(name, "") not in ("", form.get(f"{name}_was"))


def confirm_if_odd(start_s: float, end_s: float, state: int) -> None:
    if "confirmed" in request.form or end_s <= start_s:
        return
    since_s, until_s = (request.form.get(name, start_s, float) for name in ("chart_since", "chart_until"))
    near_the_chart = since_s - FAR_FROM_THE_CHART_S < start_s < until_s + FAR_FROM_THE_CHART_S
    if end_s - start_s > LONG_STRETCH_S or not near_the_chart:
        first, last = (dated(date.fromtimestamp(time_s)) for time_s in (start_s, end_s))
        days = f"on {first}" if first == last else f"from {first} to {last}"
        text = f"This would label {duration(end_s - start_s)} as {word(state)}, {days}. Check the month and the year."
        _ask("Are these dates right?", text, "confirmed", {"yes": "Yes, label it"})


def _ask(title: str, text: str, name: str, choices: dict[str, str]) -> NoReturn:
    """A page that sends the same form again, with the answer in the field `name`."""
    page = render_template("confirm.html", title=title, text=text, name=name, choices=choices)
    abort(Response(page, headers={"Cache-Control": "private, no-cache"}))  # a browser cannot go back to it otherwise
