"""The Review page: one question at a time."""

from flask import Blueprint, render_template, request

from ..labelling import questions, review
from ..reports import charts
from ..store import flips, labels
from ..store.database import Database
from ..times import HOUR_S
from .context import store, whole_number
from .labelling import receipt

routes = Blueprint("review", __name__)


@routes.get("/review")
def page() -> str:
    skipped = whole_number(request.args.get("skip", "0"))
    with store() as db:
        waiting = review.queue(db, skipped + 1)
        if len(waiting) <= skipped:
            return render_template("review.html", skipped=skipped, receipt=receipt())
        return _ask(db, waiting[skipped], skipped=skipped, waiting=review.count_waiting(db))


@routes.get("/review/<flip_id>")
def flip(flip_id: str) -> str:
    with store() as db:
        found = flips.get(db, whole_number(flip_id))
        return _ask(db, review.about_flip(found), earlier=labels.answers_to(db, found.id))


def _ask(db: Database, question: review.Question, **more: object) -> str:
    text, choices = questions.wording(db, question)
    chart = charts.chart(db, max(question.at_s - HOUR_S, 0), question.at_s + HOUR_S)
    return render_template(
        "review.html", question=question, text=text, choices=choices, chart=chart, receipt=receipt(), **more
    )
