"""Home Assistant's history export: a row for each change of each entity, whose value holds until its next."""

from collections.abc import Iterable, Iterator

import numpy as np
from msgspec.structs import replace

from ..errors import InputError
from .columns import Column, Layout, find_exact, find_layout
from .options import NO_COLUMN
from .ordering import Rows
from .table import Table
from .timestamps import Timestamps
from .values import read_numbers, read_states

MAX_ENTITIES = 1000
TOGETHER_MS = 200  # a device's voltage and current are recorded a moment apart, and are one reading
CHANGE = np.dtype([("time_ms", np.int64), ("role", np.int8), ("value", np.float64)])


class History:
    def __init__(self, table: Table, entity: Column, value: Column) -> None:
        self._table, self._entity, self._value = table, entity, value
        names: set[str] = set()
        for block in table.blocks([entity]):
            names.update(block[entity.position].dropna().unique())
            if len(names) > MAX_ENTITIES:
                raise InputError(f"more than the limit of {MAX_ENTITIES} entities. Export only the battery's")
        self._ids = sorted(names)
        # An entity that looks like the state may be pondpower's own guess, so it must be asked for.
        options = replace(table.options, state_column=table.options.state_column or NO_COLUMN)
        self.layout = find_layout(self._ids, options)

    @staticmethod
    def of(table: Table) -> "History | None":
        entity, value = find_exact(table.names, "entity_id"), find_exact(table.names, "state")
        return History(table, entity, value) if entity and value else None

    def changes(self, time_columns: list[Column]) -> Iterator[Rows]:
        """`role` is a position in the layout."""
        timestamps = Timestamps(self._table, time_columns)
        for block in self._table.blocks([self._entity, self._value, *time_columns]):
            for role, entity in enumerate(self.layout):
                if not entity:
                    continue
                part = block[block[self._entity.position] == entity.name]
                read = read_states if entity is self.layout.state else read_numbers
                values, times_ms = read(self._table, part[self._value.position], entity), timestamps.read_ms(part)
                timed = ~np.isnan(times_ms)
                rows = np.empty(np.count_nonzero(timed), CHANGE)
                rows["time_ms"], rows["role"], rows["value"] = times_ms[timed], role, values[timed]
                yield rows


def held_values(days: Iterable[Rows]) -> Iterator[tuple[Rows, Rows]]:
    """The times of the readings, and for each role in a layout its latest value at those times."""
    latest = np.full(len(Layout._fields), np.nan)
    for rows in days:
        values = np.empty((len(latest), len(rows)))
        for role in range(len(latest)):
            own = rows["role"] == role
            values[role] = np.append(latest[role], rows["value"][own])[np.cumsum(own)]
        latest = values[:, -1]
        times_ms = rows["time_ms"]
        # However fast the changes come, each second keeps one.
        last = np.append((np.diff(times_ms) >= TOGETHER_MS) | (np.diff(times_ms // 1000) > 0), True)
        yield times_ms[last], values[:, last]
