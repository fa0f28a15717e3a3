"""The History page: a chart of any range, with its flips."""

from flask import Blueprint, render_template, request

from ...drivers.errors import InputError
from ...drivers.reading import MILLI
from ..reports import charts
from ..store import flips, labels
from ..store.samples import HOUR_MS
from .context import latest_ms, store, time_ms
from .labelling import receipt

routes = Blueprint("history", __name__)

SPANS_MS = {"hour": HOUR_MS, "day": 24 * HOUR_MS, "week": 168 * HOUR_MS, "month": 720 * HOUR_MS, "year": 8760 * HOUR_MS}
FLIPS_SHOWN = 12


@routes.get("/history")
def page() -> str:
    span, since, until = (request.args.get(name) for name in ("span", "since", "until"))
    if span and span not in SPANS_MS:
        raise InputError(f"`span` must be one of {', '.join(SPANS_MS)}")
    with store() as db:
        now_ms = latest_ms(db)
        until_ms = time_ms(until, now_ms) if until else now_ms
        since_ms = time_ms(since, now_ms) if since else max(until_ms - SPANS_MS[span or "day"], 0)
        if until_ms - since_ms < MILLI:
            raise InputError("the end must be after the start")
        chart = charts.chart(db, since_ms, until_ms)
        found = flips.latest(db, FLIPS_SHOWN + 1, until_ms, since_ms)
        answered = [(flip, labels.answers_to(db, flip.id)) for flip in found[:FLIPS_SHOWN]]
    more = len(found) > FLIPS_SHOWN
    return render_template(
        "history.html", chart=chart, flips=answered, more=more, now_ms=now_ms, spans_ms=SPANS_MS, receipt=receipt()
    )
