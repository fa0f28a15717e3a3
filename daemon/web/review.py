"""The Review page: one question at a time."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from ...drivers.durations import HOUR_S
from ..labelling import questions, review, skipped
from ..reports import charts
from ..store import flips, labels
from ..store.database import Database
from .context import config, store, whole_number
from .labels import receipt

routes = Blueprint("review", __name__, url_prefix="/review")

MAX_REACH_S = 3 * HOUR_S  # each way; on a longer chart a finger cannot pick out a step


@routes.get("")
def page() -> str:
    with store() as db:
        if not (waiting := review.queue(db)):
            return render_template("review_done.html", skipped=len(review.open_questions(db)), receipt=receipt())
        return _ask(db, waiting[0], waiting=len(waiting))


@routes.get("/<flip_id>")
def flip(flip_id: str) -> str:
    with store() as db:
        found = flips.get(db, whole_number(flip_id))
        return _ask(db, review.about_flip(found), earlier=labels.answers_to(db, found.id))


@routes.post("/skip")
def skip() -> ResponseReturnValue:
    with store() as db:
        skipped.skip(db, request.form["key"][:40])
    return redirect(url_for(".page"), 303)


@routes.post("/skipped")
def ask_again() -> ResponseReturnValue:
    with store() as db:
        skipped.ask_again(db)
    return redirect(url_for(".page"), 303)


def _ask(db: Database, question: review.Question, **more: object) -> str:
    text, choices = questions.wording(db, question)
    reach_s = min(max(HOUR_S, 1.25 * question.worth), MAX_REACH_S)  # to take in the switch that hindsight saw
    return render_template(
        "review.html",
        question=question,
        text=text,
        hint=questions.hint(db, question, config().sensor.measures),
        choices=choices,
        yes=questions.YES,
        chart=charts.chart(db, max(question.at_s - reach_s, 0), question.at_s + reach_s),
        receipt=receipt(),
        **more,
    )
