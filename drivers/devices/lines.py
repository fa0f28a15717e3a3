"""One reading a line, as CSV or JSON, from an Arduino or the like."""

from typing import Annotated

from msgspec import Meta

from ..payload import json_number, plain_number, quoted
from ..sensor import Dropped, Frame, Measured, Sensor
from .port import MAX_LINE_BYTES, LineCutter, Listener, Port, SerialSettings


class Settings(SerialSettings, kw_only=True, frozen=True):
    baud: Annotated[int, Meta(ge=300, le=4_000_000)] = 9600
    columns: tuple[str, ...] = ("voltage", "current")  # every column of a CSV line; other names are skipped
    separator: str = ","
    voltage_key: str = "voltage"
    current_key: str = "current"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.columns.count("voltage") != 1 or self.columns.count("current") != 1:
            raise ValueError('`columns` must name "voltage" and "current" once each')
        if self.separator not in (",", ";", "|", "\t", " "):
            raise ValueError('`separator` must be ",", ";", "|", "\\t" or " "')

    def open(self) -> Sensor:
        return Listener(Port(self.port, self.baud), LineParser(self))


class LineParser:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._cutter = LineCutter()
        self._first = True

    def feed(self, data: bytes) -> list[Frame]:
        return [frame for line in self._cutter.cut(data) if (frame := self._parse(line))]

    def _parse(self, line: bytes | None) -> Frame | None:
        first, self._first = self._first, False
        if line is None:
            return Dropped(f"a line of over {MAX_LINE_BYTES} bytes. Is `baud` right?")
        line = line.strip()
        try:
            if line.startswith(b"{"):
                keys = self._settings.voltage_key, self._settings.current_key
                return Measured(*(json_number(line, key) for key in keys))
            # The port may have opened in mid-line, and "26.4,8.1" torn to "6.4,8.1" would still parse.
            return None if first or not line or line.startswith(b"#") else self._parse_csv(line)
        except ValueError as error:
            return Dropped(str(error) if line.isascii() else f"{quoted(line)} is not text. Is `baud` right?")

    def _parse_csv(self, line: bytes) -> Measured:
        columns, separator = self._settings.columns, self._settings.separator.encode()
        cells = line.split() if separator == b" " else line.split(separator)
        if len(cells) == len(columns) + 1 and not cells[-1]:
            cells.pop()
        if len(cells) != len(columns):  # so that two lines run together are never read as one
            raise ValueError(f"{quoted(line)} does not have {len(columns)} columns. Check `columns` and `separator`")
        return Measured(*(plain_number(cells[columns.index(name)]) for name in ("voltage", "current")))
