"""The one reader of users' files, for the commands and for the `replay` sensor."""

import logging
import math
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..reading import MAX_AMPS, MAX_VOLTS, MILLI, State
from ..recording import STOPPED, Floats, Recording
from ..sampler import MIN_VOLTS
from .columns import Column, Layout, find_layout
from .header import NoReadingsError
from .home_assistant import CHANGE, History, held_values
from .options import ReadOptions
from .ordering import Rows, SortedDays
from .sheets import check_not_swapped, choose_sheets
from .table import Table
from .text import copy_pipe
from .time_columns import is_table_without_dates, time_columns
from .timestamps import Timestamps
from .values import is_plain, read_numbers, read_states
from .workbook import is_workbook, save_sheets

log = logging.getLogger(__name__)

READING = np.dtype([("time_ms", np.int64), ("millivolts", np.int32), ("milliamps", np.int32), ("state", np.int8)])
DEFAULTS = ReadOptions()
Span = tuple[float, float]  # the first and last times of some readings


def stream_recording(
    path: Path, options: ReadOptions = DEFAULTS, scratch_dir: Path | None = None
) -> Generator[Recording, None, None]:
    """The valid readings in time order, a day at a time, in constant memory.

    The whole file is checked before the first day is given. Raises InputError, which names the row.
    """
    with closing(LogFile(path, options, scratch_dir)) as file:
        yield from file.days()


class LogFile:
    """A file that has been read and checked. Its days can be gone through any number of times."""

    timed: bool
    current_name: str

    def __init__(
        self, path: Path, options: ReadOptions = DEFAULTS, scratch_dir: Path | None = None, may_be_table: bool = False
    ) -> None:
        """With `may_be_table`, a few rows with no dates are read as untimed. A detector would misjudge such rows."""
        self.path, self.options, self._scratch_dir, self._may_be_table = path, options, scratch_dir, may_be_table
        self._days = SortedDays(READING, scratch_dir)
        try:
            with _named(str(path)), tempfile.TemporaryDirectory() as folder:
                source = copy_pipe(path, Path(folder, "pipe")) if path.is_fifo() else path
                if is_workbook(source):
                    self._read_sheets(save_sheets(source, Path(folder)))
                else:
                    self._read(Table(source, options), str(path))
                if next(self.days(), None) is None:
                    raise InputError("no row has a time, a voltage and a current")
        except BaseException:
            self.close()
            raise

    def days(self, keep_stopped: bool = False) -> Iterator[Recording]:
        """A model has no use for the label `stopped`, so it reads as none unless it is kept."""
        for times_ms, rows in self._spaced():
            volts, amps = rows["millivolts"] / MILLI, rows["milliamps"] / MILLI
            states = rows["state"].copy()
            if not keep_stopped:
                states[states == STOPPED] = State.UNKNOWN
            yield Recording(times_ms / MILLI, volts, amps, states, self.timed)

    def has_milliseconds(self) -> bool:
        return any((times_ms // MILLI * MILLI != times_ms).any() for times_ms, _ in self._spaced())

    def close(self) -> None:
        self._days.close()

    def _spaced(self) -> Iterator[tuple[NDArray[np.int64], Rows]]:
        """As in the sampler, readings that share a time are set a millisecond apart."""
        last_ms = -1
        for rows in self._days:
            places = np.arange(len(rows), dtype=np.int64)
            times_ms = np.maximum.accumulate(np.maximum(rows["time_ms"] - places, last_ms + 1)) + places
            last_ms = int(times_ms[-1])
            yield times_ms, rows

    def _read_sheets(self, sheets: dict[str, Path]) -> None:
        """Read the sheets of one log, as some portals save one for each day."""
        tables, left_out = choose_sheets(sheets, self.options)
        spans: dict[str, Span] = {}
        for name, table in tables.items():
            with _named(f"sheet `{name}`"):
                if spans and not self.timed:
                    left_out[name] = "it has no times to place it by"
                    continue
                try:
                    span = self._read(table, f"{self.path}: sheet `{name}`")
                except NoReadingsError as error:
                    if not spans and name == next(reversed(tables)):
                        raise
                    left_out[name] = str(error)
                    continue
                for other, (start, end) in spans.items():
                    if (span[0] < end and start < span[1]) or (span == (start, end) and start <= end):
                        raise InputError(
                            f"its times overlap those of sheet `{other}`, so they are not one log. "
                            "Save the battery's sheet as a file of its own"
                        )
                spans[name] = span
        check_not_swapped([tables[name] for name in spans])
        for name, reason in left_out.items():
            log.warning("%s: left out sheet `%s`: %s", self.path, name, reason)

    def _read(self, table: Table, where: str) -> Span:
        times, history = time_columns(table), History.of(table)
        if self._may_be_table and is_table_without_dates(table, times):
            times = []
        layout = history.layout if history else find_layout(table.names, table.options)
        self.timed, self.current_name = bool(times), layout.current.name
        start, end = math.inf, -math.inf
        for rows in self._from_history(history, times) if history else self._from_columns(table, layout, times, where):
            self._days.add(rows)
            if len(rows):
                start, end = min(start, int(rows["time_ms"].min())), max(end, int(rows["time_ms"].max()))
        return start, end

    def _from_columns(self, table: Table, layout: Layout, times: list[Column], where: str) -> Iterator[Rows]:
        used = [column for column in (*layout, *times) if column]
        if twice := [column for column in used if used.count(column) > 1]:
            raise InputError(f"`{twice[0].name}` cannot be two things at once. Name each column with its option")
        timestamps = Timestamps(table, times)
        currents = [column for column in (layout.current, layout.discharge) if column]
        numeric = [
            column for column in (layout.voltage, *currents) if is_plain(table, column)
        ] + times * timestamps.plain
        count = kept = first_dropped = 0
        for block in table.blocks([column for column in used if column not in numeric], numeric):
            # Rows with no reading or no time, such as settings, headings and totals, may hold anything else.
            has_current = np.any([block[column.position].notna() for column in currents], axis=0)
            filled = block[layout.voltage.position].notna().to_numpy() & has_current
            part = block if filled.all() else block[filled]
            places = count + np.flatnonzero(filled).astype(np.float64)
            times_ms = timestamps.read_ms(part) if times else places * MILLI
            if not (timed := ~np.isnan(times_ms)).all():
                part, times_ms = part[timed], times_ms[timed]
            values = np.full((len(layout), len(part)), np.nan)
            for role, column in enumerate(layout):
                if column:
                    read = read_states if column is layout.state else read_numbers
                    values[role] = read(table, part[column.position], column)
            rows, valid = self._readings(times_ms, values, layout)
            if not first_dropped and len(rows) < len(block):
                first_dropped = block.index.difference(part.index[valid])[0]
            count, kept = count + len(block), kept + len(rows)
            yield rows
        if first_dropped and not kept:
            raise NoReadingsError(
                f"no valid reading from row {first_dropped} on: a value is missing, or over {MAX_VOLTS:g} V or "
                f"{MAX_AMPS:g} A. If a column is in mV or mA, put that in its name"
            )
        if timestamps.local.assumed_zone:
            log.info("%s: the times have no offset, and are taken as local. If they are not, give --zone", where)
        if first_dropped:
            message = "%s: left out %d of %d rows with no valid reading, first row %d"
            log.warning(message, where, count - kept, count, first_dropped)

    def _from_history(self, history: History, times: list[Column]) -> Iterator[Rows]:
        if not times:
            raise InputError("no time column. Name it with --time-column")
        with closing(SortedDays(CHANGE, self._scratch_dir)) as changes:
            for rows in history.changes(times):
                changes.add(rows)
            for times_ms, values in held_values(changes):
                yield self._readings(times_ms, values, history.layout)[0]

    def _readings(self, times_ms: Floats, values: Floats, layout: Layout) -> tuple[Rows, NDArray[np.bool_]]:
        """Check and round as the sampler does. `values` has a row for each role in the layout."""
        volts, amps, discharge, states = values
        if layout.discharge:  # loggers leave the idle one of the two empty, and differ on the sign of the other
            charge, drain = np.abs(np.nan_to_num([amps, discharge]))
            amps = np.where(np.isnan(amps) & np.isnan(discharge), np.nan, charge - drain)
        if self.options.power_column:
            amps = amps / np.where(volts >= 1 / MILLI, volts, np.nan)
        if self.options.invert_current:
            amps = -amps
        valid = (volts >= MIN_VOLTS) & (volts <= MAX_VOLTS) & (np.abs(amps) <= MAX_AMPS)
        rows = np.empty(np.count_nonzero(valid), READING)
        rows["time_ms"] = times_ms[valid]
        rows["millivolts"], rows["milliamps"] = np.rint(volts[valid] * MILLI), np.rint(amps[valid] * MILLI)
        rows["state"] = np.nan_to_num(states[valid], nan=State.UNKNOWN) if layout.state else State.UNKNOWN
        return rows, valid


@contextmanager
def _named(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
