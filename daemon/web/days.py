"""The Days page: how the system did on each day of a month, and how the battery is wearing."""

from datetime import date, timedelta

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from ..clock import daemon_time_s, horizon_s
from ..reports import battery, days
from ..reports.dates import day_after, midnight_s, parse_day
from ..reports.discharges import SEE_THE_DRAIN
from ..store import batteries, samples
from .context import config, latest_s, store

routes = Blueprint("days", __name__, url_prefix="/days")

SHOWN = timedelta(days=30)


@routes.get("")
def page() -> str:
    measures = config().sensor.measures
    with store() as db:
        newest, limit_s = date.fromtimestamp(latest_s(db)), horizon_s(config(), db)
        last = min(parse_day(request.args["last"], date.max), newest) if "last" in request.args else newest
        since_s, until_s = midnight_s(day_after(last - SHOWN)), midnight_s(day_after(last))
        first_s, _ = samples.extent(db, limit_s) or (since_s, 0)
        health = battery.health(db, measures, limit_s)
        return render_template(
            "days.html",
            days=list(days.between(db, config(), health, since_s, until_s, limit_s)),
            earlier=last - SHOWN if first_s < since_s else None,
            later=min(last + SHOWN, newest) if last < newest else None,
            opened=parse_day(request.args["open"], date.max) if "open" in request.args else None,
            health=health,
            sees_the_drain=measures in SEE_THE_DRAIN,
            fitted=batteries.fitted(db),
            today=_today(),
            day_after=day_after,
            midnight_s=midnight_s,
        )


@routes.post("/battery")
def mark_battery() -> ResponseReturnValue:
    undo = "undo" in request.form
    day = parse_day(request.form.get("day", ""), date.max if undo else _today())
    with store() as db:
        (batteries.unmark if undo else batteries.mark)(db, day)
    return redirect(url_for(".page"), 303)


def _today() -> date:
    return date.fromtimestamp(daemon_time_s(config().data_dir))
