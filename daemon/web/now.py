"""The Now page, and the two parts of it that a browser keeps fresh."""

from contextlib import suppress
from datetime import datetime

from flask import Blueprint, render_template

from ...drivers.errors import StoreError
from ...drivers.reading import MILLI
from ..mqtt.discovery import PROBLEMS
from ..reports import charts
from ..reports.status import status
from .context import config, latest_ms, store
from .history import SPANS_MS
from .labelling import receipt

routes = Blueprint("now", __name__)


@routes.get("/")
def page() -> str:
    stored = {}
    with suppress(StoreError):  # the status names the fault, and the live reading is still worth showing
        stored = {**_last_day(), "receipt": receipt()}
    return render_template("now.html", **_live(), **stored)


@routes.get("/now/live")
def live() -> str:
    return render_template("now_live.html", **_live())


@routes.get("/now/day")
def day() -> str:
    return render_template("now_day.html", **_last_day())


def _live() -> dict[str, object]:
    """This never has the daemon flush: each flush is a write to the SD card."""
    found = status(config())
    since_ms = found["since"] and datetime.fromisoformat(found["since"]).timestamp() * MILLI
    return {"status": found, "since_ms": since_ms, "problem_names": PROBLEMS}


def _last_day() -> dict[str, object]:
    """A page left open redraws this only every ten minutes, unless time is sped up, since it has the daemon flush."""
    with store() as db:
        until_ms = latest_ms(db)
        chart = charts.chart(db, max(until_ms - SPANS_MS["day"], 0), until_ms)
    return {"chart": chart, "simulated": config().sensor.own_clock}
