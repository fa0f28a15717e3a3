"""The forms that make and undo labels, and the page that lists them."""

import re
from collections.abc import Callable
from urllib.parse import parse_qsl, urlencode

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from ...drivers.errors import InputError
from ...drivers.reading import State
from ..clock import daemon_time_s, horizon_s
from ..labelling import answers, questions
from ..store import labels, samples
from ..store.database import Database
from ..store.labels import Label, Move
from ..store.timeline import STOPPED
from ..store.units import MAX_INTEGER
from ..times import parse_time
from .context import config, store, whole_number

routes = Blueprint("labels", __name__, url_prefix="/labels")

ORIGIN = "web"
PAGE = 15


@routes.get("")
def page() -> str:
    with store() as db:
        found = labels.listed(db, PAGE + 1, whole_number(request.args.get("below", str(MAX_INTEGER))))
    shown = [label for label in found[:PAGE] if not label.undoes]
    older = found[PAGE - 1].id if len(found) > PAGE else None
    return render_template("labels.html", labels=shown, older=older, receipt=receipt())


@routes.post("/now")
def now() -> ResponseReturnValue:
    return _record(lambda db, now_s: answers.label_now(db, ORIGIN, _state(), now_s, _note()))


@routes.post("/stretch")
def stretch() -> ResponseReturnValue:
    start, end = _time_field("start"), _time_field("end")
    if "zoom" in request.form:
        return redirect(url_for("history.page", since=start, until=end), 303)

    def label(db: Database, now_s: float) -> Label:
        state = STOPPED if request.form.get("state") == "stopped" else _state()
        ends_s = parse_time(start, now_s), parse_time(end, now_s)
        return answers.label_stretch(db, ORIGIN, state, *ends_s, now_s, _note(), "exact" not in request.form)

    return _record(label)


@routes.post("/answer")
def answer() -> ResponseReturnValue:
    kind, about, choice = (request.form.get(name, "") for name in ("kind", "about", "choice"))
    when = _time_field("when") if choice == "moved" else None
    return _record(lambda db, now_s: questions.answer(db, ORIGIN, kind, about, choice, now_s, when))


@routes.post("/<label_id>/undo")
def undo(label_id: str) -> ResponseReturnValue:
    return _record(lambda db, _: labels.undo(db, ORIGIN, whole_number(label_id)))


@routes.post("/<label_id>/redo")
def redo(label_id: str) -> ResponseReturnValue:
    return _record(lambda db, _: labels.bring_back(db, ORIGIN, whole_number(label_id)))


def receipt() -> Label | None:
    """The label that was just made or undone, which `_record` names in the address."""
    if "label" not in request.args:
        return None
    pairs = re.findall(r"(\d{1,10})-(\d{1,10})", request.args.get("moved", ""))
    g.moves = [Move(int(given_s), int(taken_s)) for given_s, taken_s in pairs[:2]]
    with store() as db:
        return labels.get(db, whole_number(request.args["label"]))


def _record(make: Callable[[Database, float], Label]) -> ResponseReturnValue:
    with store(max_lag_s=0) as db:
        _, last_s = samples.extent(db, horizon_s(config(), db)) or (0, 0)
        label = make(db, max(daemon_time_s(config().data_dir), last_s))  # a stopped simulation can be ahead of us
    path, _, query = request.form.get("back", "").partition("?")
    if not re.fullmatch(r"/|(/[a-z0-9]+)+", path):  # never to another site
        path = url_for(".page")
    values = {name: value for name, value in parse_qsl(query) if name != "moved"} | {"label": str(label.id)}
    if label.moves:
        values["moved"] = "_".join(f"{int(move.given_s)}-{int(move.taken_s)}" for move in label.moves)
    return redirect(f"{path}?{urlencode(values)}", 303)


def _time_field(name: str) -> str:
    """A time picked on the chart comes with its offset, which matters on the night that the clocks go back."""
    if not (text := request.form.get(f"{name}_picked") or request.form.get(name)):
        raise InputError("a time is missing. Pick it on the chart, or fill in its field")
    return text


def _state() -> State:
    if (word := request.form.get("state", "")) not in ("battery", "grid"):
        raise InputError("`state` must be battery or grid")
    return State[word.upper()]


def _note() -> str:
    return request.form.get("note", "").strip()
