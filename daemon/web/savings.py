"""The Savings page."""

from datetime import date

from flask import Blueprint, render_template

from ...drivers.reading import MILLI
from ..reports.savings import report
from .context import config, latest_ms, store

routes = Blueprint("savings", __name__)


@routes.get("/savings")
def page() -> str:
    with store() as db:
        found, today = report(db, config().pump), date.fromtimestamp(latest_ms(db) / MILLI)
    return render_template("savings.html", report=found, pump=config().pump, today=today)
