"""The Model page: which model is in use, how the last retrain went, and the buttons that change it."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from flask import Blueprint, current_app, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from ...drivers.errors import StoreError
from ...models.modelfile import shipped_model
from ..learning import disputes, registry
from ..learning.retrainer import Retrainer
from ..reports.self_check import self_check
from .context import config, store

routes = Blueprint("model", __name__, url_prefix="/model")


MAX_COUNTED = 200


class Retraining:
    """The retrains that this page started, and news of a retrain or rollback that has not been shown yet."""

    def __init__(self, config_path: Path) -> None:
        self.retrainer = Retrainer(config_path, self._done)
        self.news: tuple[bool, str] | None = None

    def _done(self, worked: bool, said: str) -> None:
        self.news = worked, said


@routes.get("")
def page() -> str:
    data_dir, retraining = config().data_dir, _retraining()
    running = retraining.retrainer.running or registry.busy(data_dir)  # first, so that what follows is no older
    model, problem = registry.in_use(data_dir)
    history = registry.history(data_dir)
    news = None
    if not running:
        news, retraining.news = retraining.news, None
    check, set_aside = None, 0
    with suppress(StoreError), store() as db:  # the models outlive a damaged database
        check, set_aside = (
            self_check(db),
            sum(disputes.stands(db, dispute) for dispute in disputes.stored(db)[-MAX_COUNTED:]),
        )
    return render_template(
        "model.html",
        model=model,
        is_shipped=model.id == shipped_model().id,
        problem=problem or registry.mismatch(data_dir, model, config().sensor.measures),
        history=history,
        running=running,
        news=news,
        check=check,
        set_aside=set_aside,
        automatic=config().learning.automatic,
        paused_until_s=history.paused_until_s(time.time()),
    )


@routes.post("/retrain")
def retrain() -> ResponseReturnValue:
    _retraining().retrainer.start()
    return redirect(url_for(".page"), 303)


@routes.post("/rollback")
def rollback() -> ResponseReturnValue:
    return _change(registry.roll_back)


@routes.post("/undo-rollback")
def undo_rollback() -> ResponseReturnValue:
    return _change(registry.undo_rollback)


def _change(how: Callable[[Path, int | None], str]) -> ResponseReturnValue:
    """The form counts the models that it saw, so that a double tap acts only once."""
    _retraining().news = True, how(config().data_dir, request.form.get("seen", type=int))
    return redirect(url_for(".page"), 303)


def _retraining() -> Retraining:
    found: Retraining = current_app.config["RETRAINING"]
    return found
