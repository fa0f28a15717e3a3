"""The logs as CSV or JSON Lines, in pieces. Between pieces no transaction is open, however slow the download."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Literal

import numpy as np

from ...drivers.files.writer import Format, Writer
from ...drivers.reading import MILLI, State
from ..control import ask_daemon
from ..store import flips, labels, samples
from ..store.blocks import Samples
from ..store.database import ALWAYS_MS, Database, open_store
from ..store.timeline import labelled
from ..times import iso

Log = Literal["flips", "samples", "labels"]
PAGE = 500
COLUMNS = {
    "flips": "id,timestamp,state,voltage,current,probability,cause,model,answer,clock_set,unix_time",
    "samples": "timestamp,voltage,current,detected,probability,state,clock_set,unix_time",
    "labels": "id,timestamp,origin,kind,start,end,state,flip_id,undoes,standing,note,unix_time,unix_start,unix_end",
}


def export(
    data_dir: Path, what: Log, since_s: float | None = None, until_s: float | None = None, format: Format = "csv"
) -> Iterator[bytes]:
    """From `since_s` up to but not including `until_s`."""
    since_ms = round(since_s * MILLI) if since_s else 0
    until_ms = ALWAYS_MS if until_s is None else round(min(until_s * MILLI, ALWAYS_MS))
    writer = Writer(format, COLUMNS[what].split(","))
    ask_daemon(data_dir, flush=True)
    with open_store(data_dir) as db:
        yield writer.header
        yield from {"flips": _flips, "samples": _samples, "labels": _labels}[what](db, since_ms, until_ms, writer)


def _samples(db: Database, since_ms: int, until_ms: int, writer: Writer) -> Iterator[bytes]:
    said = labelled(db, since_ms, until_ms)
    stored = samples.blocks(db, since_ms, until_ms)
    for _, group in groupby(stored, lambda block: block.samples.time_ms[0] // samples.HOUR_MS):
        blocks = list(group)
        hour = Samples.join(block.samples for block in blocks)
        clock_set = np.repeat([block.clock_set for block in blocks], [len(block.samples) for block in blocks])
        order = np.argsort(hour.time_ms, kind="stable")  # an import can fill a gap within another run's block
        hour = hour[order]
        yield writer.columns(
            writer.times(hour.time_ms / MILLI),
            writer.numbers(hour.millivolts / MILLI, 3),
            writer.numbers(hour.milliamps / MILLI, 3),
            writer.states(hour.detected),
            writer.numbers(hour.percent / 100, 2),
            writer.states(said.at(hour.time_ms), unknown=None),
            writer.choices(clock_set[order], [False, True]),
            writer.numbers(hour.time_ms / MILLI, 3),
        )


def _flips(db: Database, since_ms: int, until_ms: int, writer: Writer) -> Iterator[bytes]:
    def record(flip: flips.Flip) -> dict[str, object]:
        answers = labels.answers_to(db, flip.id)
        return flip.public() | {"answer": answers[-1].kind if answers else None}

    while page := flips.between(db, since_ms, until_ms, PAGE):
        # Flips can share a time, and the next page starts after this one's last.
        end_ms = page[-1].time_ms + 1
        yield writer.records(map(record, flips.between(db, since_ms, end_ms)))
        since_ms = end_ms


def _labels(db: Database, since_ms: int, until_ms: int, writer: Writer) -> Iterator[bytes]:
    last_id = 0
    while page := labels.after(db, last_id, PAGE, since_ms, until_ms):
        yield writer.records(record for label in page for record in _label_records(label, since_ms, until_ms))
        last_id = page[-1].id


def _label_records(label: labels.Label, since_ms: int, until_ms: int) -> Iterator[dict[str, object]]:
    """One for each stretch in the range. A label with none, such as an undo, counts by when it was made."""
    record = label._asdict() | {"timestamp": iso(label.made_ms / MILLI), "unix_time": label.made_ms / MILLI}
    if not label.stretches and since_ms <= label.made_ms < until_ms:
        yield record
    for start_ms, end_ms, state in label.stretches:
        if end_ms > since_ms and start_ms < until_ms:
            start_s, end_s = start_ms / MILLI, end_ms / MILLI
            span = {"start": iso(start_s), "end": iso(end_s), "unix_start": start_s, "unix_end": end_s}
            yield record | span | {"state": State(state).word}
