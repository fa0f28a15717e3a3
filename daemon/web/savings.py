"""The Savings page."""

from datetime import date

from flask import Blueprint, render_template

from ..clock import horizon_s
from ..reports.savings import report
from .context import config, latest_s, store

routes = Blueprint("savings", __name__)


@routes.get("/savings")
def page() -> str:
    with store() as db:
        found, today = report(db, config().pump, horizon_s=horizon_s(config(), db)), date.fromtimestamp(latest_s(db))
    return render_template("savings.html", report=found, pump=config().pump, today=today)
