"""Junctek KG-F and KH-F battery monitors, asked once a second or overheard talking to their display."""

import re
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from ..errors import SensorError
from ..payload import quoted
from ..sensor import Dropped, Frame, Measured, Sensor
from .port import LineCutter, Listener, Port, SerialSettings

BAUD = 115200
# 14 fields from a KG-F, 16 from a KH-F. The count matters: a zero more or less moves the sign and keeps the checksum.
REPLY = re.compile(rb":r50=((?:\d{1,12},){14}|(?:\d{1,12},){16})\Z")
OTHER_TRAFFIC = re.compile(rb":(?!r50=)[RrWw]\d\d=[-\d,]*\Z")
ADDRESS, CHECKSUM, CENTIVOLTS, CENTIAMPS, CHARGING = 0, 1, 2, 3, 11


class Settings(SerialSettings, kw_only=True, frozen=True):
    address: Annotated[int, Meta(ge=1, le=99)] = 1
    listen_only: bool = False  # for a wire shared with the display, which does the asking

    @property
    def polled(self) -> bool:
        return not self.listen_only

    def open(self) -> Sensor:
        port = Port(self.port, BAUD)
        return Listener(port, ReplyParser(self.address)) if self.listen_only else Monitor(port, self.address)


class ReplyParser:
    def __init__(self, address: int) -> None:
        self._address = address
        self._cutter = LineCutter()
        self.addresses_heard: set[int] = set()

    def feed(self, data: bytes) -> list[Frame]:
        return [frame for line in self._cutter.cut(data) if (frame := self._parse(line))]

    def _parse(self, line: bytes | None) -> Frame | None:
        if line is None:
            return Dropped("these bytes are not from a Junctek monitor")
        if not (reply := REPLY.search(line)):
            return None if not line or OTHER_TRAFFIC.search(line) else Dropped(f"a garbled reply: {quoted(line)}")
        fields = [int(field) for field in reply[1].split(b",")[:-1]]
        if fields[CHECKSUM] not in (0, sum(fields[CENTIVOLTS:]) % 255 + 1) or fields[CHARGING] > 1:  # 0: unchecked
            return Dropped("wrong checksum")
        self.addresses_heard.add(fields[ADDRESS])
        if self._address not in self.addresses_heard:
            return Dropped(f"heard the monitor at address {fields[ADDRESS]}, but `address` is {self._address}")
        if fields[ADDRESS] != self._address:
            return None
        return Measured(fields[CENTIVOLTS] / 100, fields[CENTIAMPS] / (100 if fields[CHARGING] else -100))


class Monitor:
    def __init__(self, port: Port, address: int) -> None:
        self._port, self._address = port, address

    def read(self) -> Sequence[Frame]:
        self._port.ask(b":R50=%d,2,1,\r\n" % self._address)
        if not (frames := self._port.listen(ReplyParser(self._address))):
            raise SensorError(
                f"{self._port.path}: no answer from address {self._address}. Check `address`, and A and B"
            )
        return frames

    def close(self) -> None:
        self._port.close()
