"""The Model page: which model is in use, how the last retrain went, and the buttons that change it."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from flask import Blueprint, current_app, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from ...drivers.errors import StoreError
from ..datadir import is_held, job_folder
from ..learning import attempts, disputes, model_history, registry
from ..learning.attempts import Attempt
from ..learning.retrainer import KILLED, Retrainer
from ..reports.self_check import self_check
from .context import config, store

routes = Blueprint("model", __name__, url_prefix="/model")

MAX_COUNTED = 200


class Retraining:
    """The retrains that this page starts."""

    def __init__(self, config_path: Path) -> None:
        self.retrainer = Retrainer(config_path, self._done)
        self.failure: Attempt | None = None  # which a retrain with a bad config or a full card cannot note itself

    def _done(self, worked: bool, said: str) -> None:
        self.failure = None if worked or said == KILLED else Attempt(time.time(), error=said.removeprefix("Error: "))


@routes.get("")
def page() -> str:
    data_dir, failure = config().data_dir, _retraining().failure
    running = _is_running()  # first, so that what follows is no older
    model, problem = registry.in_use(data_dir)
    history = model_history.read_history(data_dir)
    attempt = attempts.last(data_dir, history.outcome)
    if failure and not (attempt and attempt.started_s > failure.started_s):
        attempt = failure
    check, set_aside = None, 0
    with suppress(StoreError), store() as db:  # the models outlive a damaged database
        check = self_check(db)
        set_aside = sum(disputes.stands(db, dispute) for dispute in disputes.stored(db)[-MAX_COUNTED:])
    return render_template(
        "model.html",
        name=registry.name_in_use(data_dir),
        since_s=None if problem else history.in_use_since_s,
        problem=problem or registry.mismatch(data_dir, model, config().sensor.measures),
        history=history,
        running=running,
        attempt=attempt,
        check=check,
        set_aside=set_aside,
        automatic=config().learning.automatic,
        paused_until_s=history.paused_until_s(time.time()),
    )


@routes.post("/retrain")
def retrain() -> ResponseReturnValue:
    if not _is_running():
        attempts.begin(config().data_dir)  # a Pi takes seconds to start the process
        _retraining().retrainer.start()
    return redirect(url_for(".page"), 303)


@routes.post("/rollback")
def rollback() -> ResponseReturnValue:
    return _change(registry.roll_back)


@routes.post("/undo-rollback")
def undo_rollback() -> ResponseReturnValue:
    return _change(registry.undo_rollback)


def _change(how: Callable[[Path, int | None], str]) -> ResponseReturnValue:
    """The form counts the models that it saw, so that a page that is out of date changes nothing."""
    how(config().data_dir, request.form.get("seen", type=int))
    return redirect(url_for(".page"), 303)


def _is_running() -> bool:
    """A retrain of this page's, of a command's or of the daemon's own."""
    data_dir = config().data_dir
    if _retraining().retrainer.running or registry.busy(data_dir):
        return True
    attempt = attempts.last(data_dir, None)
    return bool(attempt and not attempt.ended and is_held(job_folder(data_dir, registry.JOB)))


def _retraining() -> Retraining:
    found: Retraining = current_app.config["RETRAINING"]
    return found
