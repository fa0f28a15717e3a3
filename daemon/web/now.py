"""The Now page, and the two parts of it that a browser keeps fresh."""

from contextlib import suppress
from datetime import datetime

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from ...drivers.errors import StoreError
from ..control import dismiss_stop
from ..learning.registry import LEARNING
from ..problems import PROBLEMS
from ..reports import charts
from ..reports.status import read_status
from .context import config, latest_s, store
from .history import SPANS_S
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


@routes.post("/now/dismiss")
def dismiss() -> ResponseReturnValue:
    dismiss_stop(config().data_dir)
    return redirect(url_for(".page"), 303)


def _live() -> dict[str, object]:
    found, truth = read_status(config()), config().truth
    since_s = found.since and datetime.fromisoformat(found.since).timestamp()
    learning = found.voltage is not None and found.problems.get("model") == LEARNING
    has_plug = truth is not None and truth.grid_above is not None
    return {"status": found, "since_s": since_s, "learning": learning, "problems": PROBLEMS, "has_plug": has_plug}


def _last_day() -> dict[str, object]:
    """A page left open redraws this only every ten minutes, unless time is sped up, since it has the daemon flush."""
    with store() as db:
        until_s = latest_s(db)
        chart = charts.chart(db, max(until_s - SPANS_S["day"], 0), until_s)
    return {"chart": chart, "simulated": config().sensor.own_clock}
