"""Puts the routes together, and turns errors into answers."""

from datetime import timedelta
from pathlib import Path
from threading import BoundedSemaphore

from flask import Flask, Response, current_app, render_template, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from ...drivers.errors import InputError, PondpowerError, StoreError
from ..config import Config
from . import api, days, drawing, guard, history, labels, model, now, repeats, review, savings, wording
from .context import is_for_a_program, page_before

MAX_BODY_BYTES = 16 * 1024
STATIC_LIFE = timedelta(days=365)
PLAIN_WORDS = {
    404: ("There is no such page", "Check the address, or choose a page from the menu"),
    405: ("There is nothing to show here", "This address only takes a form. Choose a page from the menu"),
    500: ("Something went wrong", "That is a fault in pondpower, and not anything that you did"),
}


def create_app(config: Config, config_path: Path) -> Flask:
    app = Flask(__name__)
    app.config.update(POND=config, RETRAINING=model.Retraining(config_path), MAX_CONTENT_LENGTH=MAX_BODY_BYTES)
    app.config["DOWNLOAD_SLOTS"] = BoundedSemaphore(api.MAX_DOWNLOADS)
    app.config.update(CONFIG_PATH=config_path, LAST_FORM=repeats.LastForm(), SEND_FILE_MAX_AGE_DEFAULT=STATIC_LIFE)
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    app.jinja_env.globals.update(drawing=drawing, pond=config.name, static=_static, page_before=page_before)
    app.jinja_env.filters.update({words.__name__: words for words in wording.FILTERS})
    for module in (guard, repeats, api, now, history, days, review, labels, model, savings):
        app.register_blueprint(module.routes)
    app.register_error_handler(PondpowerError, _explain)
    app.register_error_handler(OSError, _explain_the_disk)
    app.register_error_handler(HTTPException, _refuse)
    return app


def _static(name: str) -> str:
    """An address that changes with the file, so that a phone on a slow link can keep its copy without asking."""
    return url_for("static", filename=name, changed=int(Path(current_app.root_path, "static", name).stat().st_mtime))


def _explain(error: PondpowerError) -> ResponseReturnValue:
    if isinstance(error, InputError):
        return _answer(400, "That did not work", str(error))
    if isinstance(error, StoreError):
        return _answer(503, "The database cannot be used", str(error))
    return _answer(503, "Something needs fixing", str(error))


def _explain_the_disk(error: OSError) -> ResponseReturnValue:
    return _answer(503, "Something needs fixing", f"the Pi could not use its SD card: {error.strerror}")


def _refuse(error: HTTPException) -> ResponseReturnValue:
    status, own_words = error.code or 500, (error.name, error.description or "")
    response = _answer(status, *(own_words if is_for_a_program() else PLAIN_WORDS.get(status, own_words)))
    response.headers.extend(header for header in error.get_headers() if header[0] != "Content-Type")
    return response


def _answer(status: int, title: str, message: str) -> Response:
    if is_for_a_program():
        return Response(f"{title}: {message}\n", status, mimetype="text/plain")
    return Response(render_template("error.html", title=title, message=message, status=status), status)
