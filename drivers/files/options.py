"""What a user can say about a file that the reader cannot work out."""

from typing import Literal

from msgspec import Struct

DateOrder = Literal["dmy", "mdy", "ymd"]
NO_COLUMN = "none"
MAX_TABLE_ROWS = 200  # a file this short is a table of noted readings, and not a log


class ReadOptions(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """A column is given by its name or its number from 1; in a Home Assistant export, by its entity id."""

    time_column: str | None = None
    voltage_column: str | None = None
    current_column: str | None = None
    discharge_column: str | None = None  # with it, `current_column` is the charging current
    power_column: str | None = None  # in place of a current
    invert_current: bool = False  # for a file that is positive while draining
    state_column: str | None = None  # NO_COLUMN reads no labels
    date_order: DateOrder | None = None
    zone: str | None = None  # of times that have no offset; by default, this machine's
    decimal: Literal["point", "comma"] | None = None
    encoding: str = "utf-8-sig"
    skip_bad_rows: bool = False
