"""The logs as CSV or JSON Lines, in pieces. Between pieces no transaction is open, however slow the download."""

import math
from collections.abc import Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import Literal

import numpy as np
from msgspec.structs import asdict

from ...drivers.durations import HOUR_S
from ...drivers.files.writer import Format, Writer
from ...drivers.reading import State
from ..access import open_store
from ..clock import horizon_s
from ..config import Config
from ..store import drafts, flips, labels, samples
from ..store.blocks import Samples
from ..store.database import Database
from ..store.timeline import STOPPED, labelled, settled, word
from ..store.units import just_after
from ..times import iso
from . import battery, days
from .flip_marks import Mark, marks

Log = Literal["flips", "samples", "labels"]
PAGE = 500
LABEL_WORDS = [*map(word, (State.GRID, State.BATTERY, STOPPED)), None]  # by state, so no label (-1) is the last
COLUMNS = {
    "flips": "id,timestamp,state,voltage,current,probability,cause,model,answer,clock_set,unix_time,hindsight",
    "samples": "timestamp,voltage,current,detected,probability,state,clock_set,unix_time,hindsight",
    "labels": "id,timestamp,origin,kind,start,end,state,flip_id,undoes,standing,note,unix_time,unix_start,unix_end",
}
DAY_COLUMNS = (
    "date,battery_hours,grid_hours,stopped_hours,unknown_hours,battery_in_kwh,battery_out_kwh,switches,"
    "to_battery_at,to_battery_volts,to_grid_at,to_grid_volts,capacity_ah,capacity_kwh,"
    "pump_battery_kwh,pump_grid_kwh,saved"
)


def export(
    data_dir: Path, what: Log, since_s: float = 0, until_s: float = math.inf, format: Format = "csv"
) -> Iterator[bytes]:
    """From `since_s` up to but not including `until_s`."""
    writer = Writer(format, COLUMNS[what].split(","))
    with open_store(data_dir) as db:
        yield writer.header
        yield from {"flips": _flips, "samples": _samples, "labels": _labels}[what](db, since_s, until_s, writer)


def export_days(
    config: Config, since_s: float = 0, until_s: float = math.inf, format: Format = "csv"
) -> Iterator[bytes]:
    """The whole of each local day that the range touches."""
    writer = Writer(format, DAY_COLUMNS.split(","))
    with open_store(config.data_dir) as db:
        yield writer.header
        limit_s = horizon_s(config, db)
        health = battery.health(db, config.sensor.measures, limit_s)
        for day in days.between(db, config, health, since_s, until_s, limit_s):
            yield writer.records([_day_record(day)])


def _day_record(day: days.Day) -> dict[str, object]:
    """Of several switches, it has the first to the battery and the last to the grid."""
    record = vars(day.usage) | {"date": day.date.isoformat(), "switches": len(day.switches)}
    record |= {"pump_battery_kwh": day.usage.battery_kwh, "pump_grid_kwh": day.usage.grid_kwh}
    record |= {"battery_in_kwh": day.in_kwh, "battery_out_kwh": day.out_kwh}
    for state, switches in ((State.BATTERY, day.switches), (State.GRID, day.switches[::-1])):
        if switch := next((switch for switch in switches if switch.state == state), None):
            record |= {f"to_{state.word}_at": iso(switch.time_s), f"to_{state.word}_volts": switch.volts}
    if full := day.full_discharge:
        record |= {"capacity_ah": round(full.amp_hours, 2), "capacity_kwh": full.kwh}
    return {name: round(value, 3) if isinstance(value, float) else value for name, value in record.items()}


def _samples(db: Database, since_s: float, until_s: float, writer: Writer) -> Iterator[bytes]:
    said, later = labelled(db, since_s, until_s), settled(db, since_s, until_s)
    stored = chain(samples.blocks(db, since_s, until_s), _drafted(db, since_s, until_s))
    for _, group in groupby(stored, lambda block: block.samples.times[0] // HOUR_S):
        blocks = list(group)
        hour = Samples.join(block.samples for block in blocks)
        clock_set = np.repeat([block.clock_set for block in blocks], [len(block.samples) for block in blocks])
        order = np.argsort(hour.times, kind="stable")  # an import can fill a gap within another run's block
        hour = hour[order]
        yield writer.columns(
            writer.times(hour.times),
            writer.numbers(hour.volts, 3),
            writer.numbers(hour.amps, 3),
            writer.states(hour.detected),
            writer.numbers(hour.probabilities, 2),
            writer.choices(said.at(hour.times), LABEL_WORDS),
            writer.choices(clock_set[order], [False, True]),
            writer.numbers(hour.times, 3),
            writer.states(later.at(hour.times), unknown=None),
        )


def _drafted(db: Database, since_s: float, until_s: float) -> Iterator[samples.Block]:
    """The newest samples, which a full or read-only disk has kept from being committed."""
    if batch := drafts.pending(db, db.path.parent):
        start, end = np.searchsorted(batch.samples.times, [since_s, until_s])
        if end > start:
            yield samples.Block(0, batch.run, batch.clock_set, batch.samples[start:end])


def _flips(db: Database, since_s: float, until_s: float, writer: Writer) -> Iterator[bytes]:
    def record(flip: flips.Flip, mark: Mark | None) -> dict[str, object]:
        answers = labels.answers_to(db, flip.id)
        return asdict(flip.public()) | {"answer": answers[-1].kind if answers else None, "hindsight": mark}

    while page := flips.between(db, since_s, until_s, PAGE):
        # Flips can share a time, and the next page starts after this one's last.
        end_s = just_after(page[-1].time_s)
        page = flips.between(db, since_s, end_s)
        yield writer.records(map(record, page, marks(db, page)))
        since_s = end_s


def _labels(db: Database, since_s: float, until_s: float, writer: Writer) -> Iterator[bytes]:
    last_id = 0
    while page := labels.after(db, last_id, PAGE, since_s, until_s):
        yield writer.records(record for label in page for record in _label_records(label, since_s, until_s))
        last_id = page[-1].id


def _label_records(label: labels.Label, since_s: float, until_s: float) -> Iterator[dict[str, object]]:
    """One for each stretch in the range. A label with none, such as an undo, counts by when it was made."""
    record = label._asdict() | {"timestamp": iso(label.made_s), "unix_time": label.made_s}
    if not label.stretches and since_s <= label.made_s < until_s:
        yield record
    for start_s, end_s, state in label.stretches:
        if end_s > since_s and start_s < until_s:
            span = {"start": iso(start_s), "end": iso(end_s), "unix_start": start_s, "unix_end": end_s}
            yield record | span | {"state": word(state)}
