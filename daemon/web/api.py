"""The routes for programs: the logs, the status and Prometheus."""

from itertools import chain

import msgspec
from flask import Blueprint, Response, jsonify, request
from prometheus_client import generate_latest

from ...drivers.errors import InputError
from ...drivers.files.writer import Format
from ..clock import daemon_time_s
from ..reports import exports
from ..reports.status import read_status
from ..times import parse_range
from .context import config
from .metrics import StatusCollector

routes = Blueprint("api", __name__)

TYPES = {"csv": "text/csv", "jsonl": "application/jsonl"}


@routes.get("/api/<any(flips, samples, labels):what>.<any(csv, jsonl):format>")
def log(what: exports.Log, format: Format) -> Response:
    if unknown := request.args.keys() - {"since", "until"}:
        raise InputError(f"unknown parameter {min(unknown)[:40]!r}. Use `since` and `until`")
    now_s = daemon_time_s(config().data_dir)
    since_s, until_s = parse_range(request.args.get("since"), request.args.get("until"), now_s)
    pieces = exports.export(config().data_dir, what, since_s, until_s, format)
    first = [next(pieces), next(pieces, b"")]  # a store that cannot be read fails here, while the status can say so
    disposition = f'attachment; filename="{config().name}-{what}.{format}"'
    return Response(chain(first, pieces), mimetype=TYPES[format], headers={"Content-Disposition": disposition})


@routes.get("/api/status")
def status() -> Response:
    return jsonify(msgspec.to_builtins(read_status(config())))


@routes.get("/metrics")
def metrics() -> Response:
    text = generate_latest(StatusCollector(read_status(config())))
    return Response(text, content_type="text/plain; version=0.0.4; charset=utf-8")
