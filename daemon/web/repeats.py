"""A form that arrives twice, after a double tap or a retry on a slow link, acts once and is answered twice."""

import threading
import time
from typing import NamedTuple

from flask import Blueprint, Response, current_app, g, redirect, request
from flask.typing import ResponseReturnValue

routes = Blueprint("repeats", __name__)

REPEAT_S = 60.0  # well past the ten seconds after which the page's script lets a form be sent again


class Handled(NamedTuple):
    form: object
    location: str  # where its answer led
    ended_s: float


class LastForm:
    """Forms take turns, so that a repeat waits for the first to end. Any other form in between makes it no repeat."""

    def __init__(self) -> None:
        self.turn = threading.Lock()
        self.handled: Handled | None = None


@routes.before_app_request
def answer_a_repeat() -> ResponseReturnValue | None:
    if request.method != "POST" or "login_id" not in g:
        return None
    form = g.login_id, request.path, list(request.form.items())
    _last().turn.acquire()
    g.form, last = form, _last().handled
    if last and last.form == form and time.monotonic() - last.ended_s < REPEAT_S:
        return redirect(last.location, 303)
    return None


@routes.after_app_request
def remember(response: Response) -> Response:
    if "form" in g:
        _last().handled = Handled(g.form, response.location, time.monotonic()) if response.location else None
    return response


@routes.teardown_app_request
def end_turn(_: BaseException | None) -> None:
    if g.pop("form", None):
        _last().turn.release()


def _last() -> LastForm:
    found: LastForm = current_app.config["LAST_FORM"]
    return found
