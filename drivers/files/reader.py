"""The one reader of users' files: `classify`, `train`, `import` and the `replay` sensor all use it."""

import logging
from collections.abc import Generator, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..reading import MAX_AMPS, MAX_VOLTS, MILLI, State
from ..recording import Floats, Recording
from ..sampler import MIN_VOLTS
from .columns import Column, Layout, find_layout
from .home_assistant import History, held_values
from .options import ReadOptions
from .ordering import Rows, in_time_order
from .table import Table
from .text import rereadable
from .timestamps import Timestamps, time_columns
from .values import Numbers, read_states

log = logging.getLogger(__name__)

READING = np.dtype([("time_ms", np.int64), ("millivolts", np.int32), ("milliamps", np.int32), ("state", np.int8)])
DEFAULTS = ReadOptions()


def read_recording(path: Path, options: ReadOptions = DEFAULTS) -> Recording:
    """The valid readings of a file, in time order. Raises InputError, which names the row."""
    return Recording.join(stream_recording(path, options))


def stream_recording(
    path: Path, options: ReadOptions = DEFAULTS, scratch_dir: Path | None = None
) -> Generator[Recording, None, None]:
    """The same, a day at a time, in constant memory. The whole file is checked before the first day is given."""
    last_ms = -1
    try:
        with rereadable(path) as file:
            table = Table(file, options)
            times = time_columns(table)
            if history := History.of(table):
                days = _from_history(history, times, scratch_dir)
            else:
                days = in_time_order(_from_columns(table, times, path), scratch_dir)
            for rows in filter(len, days):
                # As in the sampler, readings that share a time are set a millisecond apart.
                places = np.arange(len(rows), dtype=np.int64)
                times_ms = np.maximum.accumulate(np.maximum(rows["time_ms"] - places, last_ms + 1)) + places
                last_ms = int(times_ms[-1])
                volts, amps = rows["millivolts"] / MILLI, rows["milliamps"] / MILLI
                yield Recording(times_ms / MILLI, volts, amps, rows["state"].copy(), timed=bool(times))
        if last_ms < 0:
            raise InputError("no row has a time, a voltage and a current")
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _from_columns(table: Table, times: list[Column], path: Path) -> Iterator[Rows]:
    layout = find_layout(table.names, table.options)
    used = [column for column in (*layout, *times) if column]
    if twice := [column for column in used if used.count(column) > 1]:
        raise InputError(f"`{twice[0].name}` cannot be two things at once. Name each column with its option")
    numbers, timestamps = Numbers(table), Timestamps(table, times)
    measured = [column for column in (layout.voltage, layout.current, layout.discharge) if column]
    numeric = [column for column in measured if numbers.plain(column)] + (times if timestamps.plain else [])
    text = [column for column in used if column not in numeric]
    count = kept = first_dropped = 0
    for block in table.blocks(text, numeric):
        if times:
            times_ms = timestamps.read_ms(block)
        else:
            times_ms = np.arange(count, count + len(block.rows), dtype=np.float64) * MILLI
        timed = ~np.isnan(times_ms)
        part = block if timed.all() else block[timed]  # a heading or a total has no time, whatever else it says
        values = np.full((len(layout), len(part.rows)), np.nan)
        for role, column in enumerate(layout):
            if column:
                values[role] = read_states(part, column) if column is layout.state else numbers.read(part, column)
        rows, valid = _readings(times_ms[timed], values, layout)
        if not first_dropped and len(rows) < len(block.rows):
            first_dropped = np.setdiff1d(block.rows, part.rows[valid])[0]
        count, kept = count + len(block.rows), kept + len(rows)
        yield rows
    if first_dropped and not kept:
        raise InputError(
            f"no valid reading from row {first_dropped} on: a value is missing, or over {MAX_VOLTS:g} V or "
            f"{MAX_AMPS:g} A. If a column is in mV or mA, put that in its name"
        )
    if timestamps.assumed_zone:
        log.info("%s: the times have no offset, and are taken as local. If they are not, give --zone", path)
    if first_dropped:
        log.warning(
            "%s: left out %d of %d rows with no valid reading, first row %d", path, count - kept, count, first_dropped
        )


def _from_history(history: History, times: list[Column], scratch_dir: Path | None) -> Iterator[Rows]:
    if not times:
        raise InputError("no time column. Name it with --time-column")
    for times_ms, values in held_values(in_time_order(history.changes(times), scratch_dir)):
        yield _readings(times_ms, values, history.layout)[0]


def _readings(times_ms: Floats, values: Floats, layout: Layout) -> tuple[Rows, NDArray[np.bool_]]:
    """Check and round as the sampler does. `values` has a row for each role in the layout."""
    volts, amps, discharge, states = values
    if layout.discharge:  # loggers leave the idle one of the two empty, and differ on the sign of the other
        charge, drain = (np.where(np.isnan(side), 0, np.minimum(np.abs(side), 1e9)) for side in (amps, discharge))
        amps = np.where(np.isnan(amps) & np.isnan(discharge), np.nan, charge - drain)
    valid = (volts >= MIN_VOLTS) & (volts <= MAX_VOLTS) & (np.abs(amps) <= MAX_AMPS)
    rows = np.empty(np.count_nonzero(valid), READING)
    rows["time_ms"] = times_ms[valid]
    rows["millivolts"], rows["milliamps"] = np.rint(volts[valid] * MILLI), np.rint(amps[valid] * MILLI)
    rows["state"] = np.nan_to_num(states[valid], nan=State.UNKNOWN)
    return rows, valid
