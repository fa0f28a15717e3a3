"""The History page: a chart of any range, and the flips in it."""

from flask import Blueprint, render_template, request

from ...drivers.durations import DAY_S, HOUR_S
from ...drivers.errors import InputError
from ..reports import charts
from ..reports.flip_marks import marks
from ..store import flips, labels
from ..store.database import Database
from ..times import parse_time
from .context import latest_s, store
from .labels import receipt

routes = Blueprint("history", __name__, url_prefix="/history")

SPANS_S = {"hour": HOUR_S, "day": DAY_S, "week": 7 * DAY_S, "month": 30 * DAY_S, "year": 365 * DAY_S}
FLIPS_UNDER_THE_CHART, FLIPS_ON_A_PAGE = 12, 50


@routes.get("")
def page() -> str:
    with store() as db:
        now_s = latest_s(db)
        since_s, until_s = _range(now_s)
        chart, listed = charts.chart(db, since_s, until_s), _flips(db, since_s, until_s, FLIPS_UNDER_THE_CHART)
    return render_template("history.html", chart=chart, now_s=now_s, spans_s=SPANS_S, receipt=receipt(), **listed)


@routes.get("/switches")
def switches() -> str:
    with store() as db:
        return render_template("switches.html", **_flips(db, *_range(latest_s(db)), FLIPS_ON_A_PAGE))


def _range(now_s: float) -> tuple[float, float]:
    span, since, until = (request.args.get(name) for name in ("span", "since", "until"))
    if span and span not in SPANS_S:
        raise InputError(f"`span` must be one of {', '.join(SPANS_S)}")
    until_s = parse_time(until, now_s) if until else now_s
    since_s = parse_time(since, now_s) if since else max(until_s - SPANS_S[span or "day"], 0)
    if until_s - since_s < 1:
        raise InputError("the end must be after the start")
    return since_s, until_s


def _flips(db: Database, since_s: float, until_s: float, count: int) -> dict[str, object]:
    """The newest flips of a range, each with the owner's answers and hindsight's, and where the older ones end."""
    found = flips.latest(db, count + 1, until_s, since_s)
    shown = found[:count]
    return {
        "flips": list(zip(shown, (labels.answers_to(db, flip.id) for flip in shown), marks(db, shown), strict=True)),
        "since_s": since_s,
        "older_until_s": max(shown[-1].time_s, since_s + 1) if len(found) > count else None,
    }
