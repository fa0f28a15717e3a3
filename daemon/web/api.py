"""The routes for programs: the logs, the status and Prometheus."""

from itertools import chain

from flask import Blueprint, Response, jsonify, request

from ...drivers.errors import InputError
from ...drivers.files.writer import Format
from ..control import ask_daemon
from ..reports import exports
from ..reports.status import status as read_status
from ..times import parse_range
from .context import config
from .metrics import exposition

routes = Blueprint("api", __name__)

TYPES = {"csv": "text/csv", "jsonl": "application/jsonl"}


@routes.get("/api/<any(flips, samples, labels):what>.<any(csv, jsonl):format>")
def log(what: exports.Log, format: Format) -> Response:
    if unknown := request.args.keys() - {"since", "until"}:
        raise InputError(f"unknown parameter {min(unknown)[:40]!r}. Use `since` and `until`")
    now_s = (ask_daemon(config().data_dir) or {}).get("now")
    since_s, until_s = parse_range(request.args.get("since"), request.args.get("until"), now_s)
    pieces = exports.export(config().data_dir, what, since_s, until_s, format)
    first = [next(pieces), next(pieces, b"")]  # a store that cannot be read fails here, while the status can say so
    disposition = f'attachment; filename="{config().name}-{what}.{format}"'
    return Response(chain(first, pieces), mimetype=TYPES[format], headers={"Content-Disposition": disposition})


@routes.get("/api/status")
def status() -> Response:
    return jsonify(read_status(config()))


@routes.get("/metrics")
def metrics() -> Response:
    return Response(exposition(read_status(config())), content_type="text/plain; version=0.0.4; charset=utf-8")
