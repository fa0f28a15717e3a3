"""The Now page."""

from flask import Blueprint, render_template

from ..store.status import status
from .context import config

routes = Blueprint("now", __name__)


@routes.get("/")
def page() -> str:
    return render_template("error.html", title="Now", message=status(config())["source"])
