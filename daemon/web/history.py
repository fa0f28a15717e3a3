"""The History page: a chart of any range, with its flips."""

from flask import Blueprint, render_template, request

from ...drivers.errors import InputError
from ..reports import charts
from ..reports.flip_marks import marks
from ..store import flips, labels
from ..times import DAY_S, HOUR_S, parse_time
from .context import latest_s, store
from .labelling import receipt

routes = Blueprint("history", __name__)

SPANS_S = {"hour": HOUR_S, "day": DAY_S, "week": 7 * DAY_S, "month": 30 * DAY_S, "year": 365 * DAY_S}
FLIPS_SHOWN = 12


@routes.get("/history")
def page() -> str:
    span, since, until = (request.args.get(name) for name in ("span", "since", "until"))
    if span and span not in SPANS_S:
        raise InputError(f"`span` must be one of {', '.join(SPANS_S)}")
    with store() as db:
        now_s = latest_s(db)
        until_s = parse_time(until, now_s) if until else now_s
        since_s = parse_time(since, now_s) if since else max(until_s - SPANS_S[span or "day"], 0)
        if until_s - since_s < 1:
            raise InputError("the end must be after the start")
        chart = charts.chart(db, since_s, until_s)
        found = flips.latest(db, FLIPS_SHOWN + 1, until_s, since_s)
        shown = found[:FLIPS_SHOWN]
        answered = [
            (flip, labels.answers_to(db, flip.id), mark) for flip, mark in zip(shown, marks(db, shown), strict=True)
        ]
    more = len(found) > FLIPS_SHOWN
    return render_template(
        "history.html", chart=chart, flips=answered, more=more, now_s=now_s, spans_s=SPANS_S, receipt=receipt()
    )
