"""The forms that make and undo labels, and the page that lists them."""

import math
import re
from collections.abc import Callable
from urllib.parse import parse_qsl, urlencode

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from ...drivers.errors import InputError
from ...drivers.reading import State
from ..clock import daemon_time_s, horizon_s
from ..control import ask_daemon, why_no_answer
from ..labelling import answers, questions
from ..store import labels, samples, undo
from ..store.database import Database
from ..store.labels import Label, Move
from ..store.timeline import STOPPED
from ..store.units import MAX_INTEGER
from ..times import at_on, iso
from .context import config, page_before, store, whole_number
from .time_fields import FIELD_STEP_S, confirm_if_odd, is_changed, time_field

routes = Blueprint("labels", __name__, url_prefix="/labels")

ORIGIN = "web"
PAGE = 15


@routes.get("")
def page() -> str:
    below_id = whole_number(request.args.get("below", str(MAX_INTEGER)))
    with store() as db:
        found = labels.listed(db, PAGE + 1, below_id, with_undos=False)
    older = found[PAGE - 1].id if len(found) > PAGE else None
    return render_template("labels.html", labels=found[:PAGE], older=older, receipt=receipt())


@routes.post("/now")
def now() -> ResponseReturnValue:
    if not ask_daemon(data_dir := config().data_dir):
        raise InputError(f"pondpower is {why_no_answer(data_dir)}, so there is no reading of this moment to label")
    return _record(lambda db, now_s: answers.label_now(db, ORIGIN, _state(), now_s, _note()))


@routes.post("/stretch")
def stretch() -> ResponseReturnValue:
    start_s, end_s = time_field("start"), time_field("end")
    if "zoom" in request.form:
        return redirect(url_for("history.page", since=iso(start_s), until=iso(end_s)), 303)
    state = STOPPED if request.form.get("state") == "stopped" else _state()

    def label(db: Database, now_s: float) -> Label:
        if end_s > now_s + FIELD_STEP_S:
            raise InputError(f"the end, {at_on(end_s)}, is in the future")
        confirm_if_odd(start_s, end_s, state)
        return answers.label_stretch(db, ORIGIN, state, start_s, end_s, now_s, _note(), "exact" not in request.form)

    return _record(label)


@routes.post("/answer")
def answer() -> ResponseReturnValue:
    kind, about, choice = (request.form.get(name, "") for name in ("kind", "about", "choice"))
    moved = choice == "moved" or (choice in questions.YES and is_changed("when"))
    when = iso(time_field("when")) if moved else None
    return _record(lambda db, now_s: questions.answer(db, ORIGIN, kind, about, choice, now_s, when))


@routes.post("/<label_id>/<any(undo, redo):wish>")
def turn(label_id: str, wish: str) -> ResponseReturnValue:
    """If another phone got there first, the wish is met, and the receipt is true all the same."""

    def change(db: Database, _: float) -> Label:
        label = labels.get(db, whole_number(label_id))
        if label.undoes:
            raise InputError(f"there is no label {label.id}")
        if label.standing == (wish == "redo"):
            return label
        return (undo.take_back if label.standing else undo.bring_back)(db, ORIGIN, label.id)

    return _record(change)


def receipt() -> Label | None:
    """The label that was just made or undone, as the address names it."""
    if "label" not in request.args:
        return None
    pairs = re.findall(r"(\d{1,10})-(\d{1,10})", request.args.get("moved", ""))
    moves = tuple(Move(int(given_s), int(taken_s)) for given_s, taken_s in pairs[:2])
    other_ids = re.findall(r"\d{1,18}", request.args.get("also", ""))[:PAGE]
    with store(max_lag_s=math.inf) as db:
        label = labels.find(db, whole_number(request.args["label"]))  # a bookmark can outlive its label
        others = tuple(other for other_id in other_ids if (other := labels.find(db, int(other_id))))
    return label._replace(moves=moves, also_changed=others) if label else None


def receipt_query(label: Label) -> dict[str, str | None]:
    """What `receipt` reads from the address."""
    return {
        "label": str(label.id),
        "moved": "_".join(f"{int(move.given_s)}-{int(move.taken_s)}" for move in label.moves) or None,
        "also": "_".join(str(other.id) for other in label.also_changed) or None,
    }


def _record(make: Callable[[Database, float], Label]) -> ResponseReturnValue:
    with store(max_lag_s=0) as db:
        _, last_s = samples.extent(db, horizon_s(config(), db)) or (0, 0)
        label = make(db, max(daemon_time_s(config().data_dir), last_s))  # a stopped simulation can be ahead of us
    path, _, query = (page_before() or url_for(".page")).partition("?")
    values = dict(parse_qsl(query)) | receipt_query(label)
    return redirect(f"{path}?{urlencode({name: value for name, value in values.items() if value})}", 303)


def _state() -> State:
    if (word := request.form.get("state", "")) not in ("battery", "grid"):
        raise InputError("`state` must be battery or grid")
    return State[word.upper()]


def _note() -> str:
    return request.form.get("note", "").strip()
