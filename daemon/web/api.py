"""The routes for programs: the logs, the backup, the status and Prometheus."""

import math
from collections.abc import Generator, Iterator
from datetime import datetime
from itertools import chain
from threading import BoundedSemaphore
from typing import Literal

import msgspec
from flask import Blueprint, Response, current_app, jsonify, request
from prometheus_client import generate_latest
from werkzeug.exceptions import ServiceUnavailable

from ...drivers.errors import InputError
from ...drivers.files.writer import Format
from ..clock import daemon_time_s
from ..reports import exports
from ..reports.status import read_status
from ..times import parse_range
from . import backup
from .context import config
from .metrics import StatusCollector

routes = Blueprint("api", __name__)

MAX_DOWNLOADS = 8  # each holds one of the server's threads
TYPES = {"csv": "text/csv", "jsonl": "application/jsonl"}


@routes.get("/api/<any(flips, samples, labels, days):what>.<any(csv, jsonl):format>")
def log(what: exports.Log | Literal["days"], format: Format) -> Response:
    if unknown := request.args.keys() - {"since", "until"}:
        raise InputError(f"unknown parameter {min(unknown)[:40]!r}. Use `since` and `until`")
    now_s = daemon_time_s(config().data_dir)
    since_s, until_s = parse_range(request.args.get("since"), request.args.get("until"), now_s)
    if what == "days":
        rows = exports.export_days(config(), since_s, until_s, format)
    else:
        rows = exports.export(config().data_dir, what, since_s, until_s, format)
    pieces = _in_a_slot(current_app.config["DOWNLOAD_SLOTS"], rows)
    first = [next(pieces), next(pieces, b"")]  # a store that cannot be read fails here, while the status can say so
    disposition = f'attachment; filename="{config().name}-{what}{_in_a_file_name(since_s, until_s)}.{format}"'
    response = Response(chain(first, pieces), mimetype=TYPES[format], headers={"Content-Disposition": disposition})
    response.call_on_close(pieces.close)
    return response


def _in_a_file_name(since_s: float, until_s: float) -> str:
    def moment(time_s: float) -> str:
        return f"{datetime.fromtimestamp(time_s):%Y-%m-%d-%H%M}".removesuffix("-0000")

    return (f"-from-{moment(since_s)}" if since_s else "") + (f"-until-{moment(until_s)}" if until_s < math.inf else "")


def _in_a_slot(slots: BoundedSemaphore, pieces: Iterator[bytes]) -> Generator[bytes, None, None]:
    if not slots.acquire(blocking=False):
        raise ServiceUnavailable(f"{MAX_DOWNLOADS} downloads are running. Try again in a minute", retry_after=60)
    try:
        yield from pieces
    finally:
        slots.release()


@routes.get("/backup.zip")  # outside /api, so that a browser is shown a page when it fails
def backup_zip() -> Response:
    return backup.download(config(), current_app.config["CONFIG_PATH"])


@routes.get("/api/status")
def status() -> Response:
    return jsonify(msgspec.to_builtins(read_status(config())))


@routes.get("/metrics")
def metrics() -> Response:
    text = generate_latest(StatusCollector(read_status(config())))
    return Response(text, content_type="text/plain; version=0.0.4; charset=utf-8")
