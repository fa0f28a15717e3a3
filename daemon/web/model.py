"""The Model page: which model is in use, how the last retrain went, and the buttons that change it."""

from pathlib import Path

from flask import Blueprint, current_app, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from ...drivers.errors import InputError
from ..learning import registry
from ..learning.retrainer import Retrainer
from .context import config

routes = Blueprint("model", __name__, url_prefix="/model")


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
    return render_template("model.html", model=model, problem=problem, history=history, running=running, news=news)


@routes.post("/retrain")
def retrain() -> ResponseReturnValue:
    _retraining().retrainer.start()
    return redirect(url_for(".page"), 303)


@routes.post("/rollback")
def rollback() -> ResponseReturnValue:
    """The form counts the models that it saw, so that a double tap goes back only once."""
    data_dir, retraining = config().data_dir, _retraining()
    if request.form.get("seen", type=int) not in (None, len(registry.history(data_dir).promoted)):
        raise InputError("the model has changed since that page was shown")
    retraining.news = True, registry.roll_back(data_dir)
    return redirect(url_for(".page"), 303)


def _retraining() -> Retraining:
    found: Retraining = current_app.config["RETRAINING"]
    return found
