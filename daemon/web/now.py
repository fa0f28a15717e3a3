"""The Now page, and the part of it that a browser keeps fresh."""

import math
import time
from contextlib import suppress
from datetime import datetime

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from ...drivers.durations import DAY_S
from ...drivers.errors import StoreError
from ..control import dismiss_stop
from ..learning.registry import LEARNING
from ..problems import title_of
from ..reports import charts
from ..reports.status import UNREACHABLE, read_status
from .context import MAX_LAG_S, config, store, stored_until_s
from .labels import receipt, receipt_query

routes = Blueprint("now", __name__)

REDRAW_S = 600  # the chart of a page that is left open, since each redraw costs the SD card a write


@routes.get("/")
def page() -> str:
    return render_template("now.html", **_live())


@routes.get("/now/live")
def live() -> str:
    return render_template("now_live.html", **_live(request.args.get("chart")))


@routes.post("/now/dismiss")
def dismiss() -> ResponseReturnValue:
    dismiss_stop(config().data_dir)
    return redirect(url_for(".page"), 303)


def _live(drawn: str | None = None) -> dict[str, object]:
    """`drawn` is the edition of the chart that the browser has. A new one is due when the source changes."""
    status, truth = read_status(config()), config().truth
    since_s = datetime.fromisoformat(status.since).timestamp() if status.since else 0
    edition = f"{status.voltage is None:d}-{since_s:.0f}-{(status.now or time.time()) // REDRAW_S:.0f}"
    unreachable = status.sensor == UNREACHABLE
    chart = label = None
    with suppress(StoreError):  # the status names the fault, and the live reading is still worth showing
        label = receipt()
        if edition != drawn:
            # To ask a frozen daemon again would mean another wait.
            with store(max_lag_s=math.inf if unreachable else 0 if drawn else MAX_LAG_S) as db:
                until_s = status.now or stored_until_s(db)
                chart = charts.chart(db, max(until_s - DAY_S, 0), until_s)
    return {
        "status": status,
        "unreachable": unreachable,
        "receipt": label,
        "receipt_query": receipt_query(label) if label else {},
        "since_s": since_s,
        "learning": status.voltage is not None and status.problems.get("model") == LEARNING,
        "title_of": title_of,
        "has_plug": truth is not None and truth.grid_above is not None,
        "chart": chart,
        "edition": edition,
        "chart_is_drawn": edition == drawn,
    }
