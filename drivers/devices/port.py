"""What the serial drivers share: the port, its failures, and cutting its bytes into lines."""

import errno
import os
import re
import termios
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import ClassVar, Protocol, TypeVar

import serial

from ..errors import SensorError
from ..sensor import Frame, SensorSettings

LINKS = Path("/dev/serial")
WAIT_S = 1.2  # for one read or write: a device that sends once a second then wakes the process only once
LISTEN_S = 0.6  # no new read starts after this, so listening takes under two seconds
MAX_READ_BYTES = 4096
MAX_LINE_BYTES = 512

# pyserial lets termios.error through, and that is not an OSError.
FAILURES = (OSError, termios.error)
CAUSES = {
    errno.ENOENT: "no such port. Is it plugged in?",
    errno.EACCES: "permission denied. This user must be in the port's group, usually dialout",
    errno.EAGAIN: "in use by another program",
    errno.EBUSY: "in use by another program",
}

Parsed_co = TypeVar("Parsed_co", covariant=True)

# The stable name that each configured port had when it was last open.
_last_seen_as: dict[Path, Path] = {}


class SerialSettings(SensorSettings, kw_only=True, frozen=True):
    port: Path

    can_stall: ClassVar[bool] = True  # a USB adapter does


class Parser(Protocol[Parsed_co]):
    def feed(self, data: bytes) -> Sequence[Parsed_co]:
        """Return the frames that these bytes complete, however the stream is cut up."""


def stable_name(port: Path) -> Path:
    """The name under which this adapter will come back, where /dev/ttyUSB0 may turn into /dev/ttyUSB1."""
    links = sorted(LINKS.glob("by-id/*")) + sorted(LINKS.glob("by-path/*"))
    if len({link.resolve() for link in links}) > 1:
        # CH340 adapters have no serial number, so two of them would share an id.
        links = [link for link in links if not link.name.startswith("usb-1a86_")]
    return next((link for link in links if link.resolve() == port.resolve()), port)


class Port:
    def __init__(self, path: Path, baud: int, stop_bits: int = 1) -> None:
        self.path = path
        alias = _last_seen_as.get(path, path)
        device = alias if alias.exists() else path
        with self.reporting_failures():
            self.serial = serial.Serial(
                str(device), baud, stopbits=stop_bits, timeout=WAIT_S, write_timeout=WAIT_S, exclusive=True
            )
        _last_seen_as[path] = stable_name(device)

    def receive(self) -> bytes:
        with self.reporting_failures():
            return self.serial.read(min(self.serial.in_waiting, MAX_READ_BYTES) or 1)

    def ask(self, request: bytes) -> None:
        with self.reporting_failures():
            self.serial.reset_input_buffer()  # a late answer to the last question is not fresh
            self.serial.write(request)

    def listen(self, parser: Parser[Parsed_co]) -> Sequence[Parsed_co]:
        """Return as soon as the parser has something."""
        deadline_s = time.monotonic() + LISTEN_S
        while True:
            if (frames := parser.feed(self.receive())) or time.monotonic() > deadline_s:
                return frames

    def close(self) -> None:
        with suppress(*FAILURES):
            self.serial.close()

    @contextmanager
    def reporting_failures(self) -> Iterator[None]:
        try:
            yield
        except (*FAILURES, ValueError) as error:  # ValueError: a speed that the adapter cannot do
            if number := getattr(error, "errno", None):
                cause = CAUSES.get(number) or f"{os.strerror(number)}. Was it unplugged?"
            else:
                cause = "not a serial port" if "Could not configure" in str(error) else str(error)
            raise SensorError(f"{self.path}: {cause}") from error


class Listener:
    """A device that sends by itself. Nothing is ever written to it."""

    def __init__(self, port: Port, parser: Parser[Frame]) -> None:
        self._port, self._parser = port, parser

    def read(self) -> Sequence[Frame]:
        return self._port.listen(self._parser)

    def close(self) -> None:
        self._port.close()


class LineCutter:
    """Cuts a stream at each CR and LF. A line that is too long comes out once, as None."""

    def __init__(self) -> None:
        self._line = b""

    def cut(self, data: bytes) -> Iterator[bytes | None]:
        for piece in re.findall(rb"[\r\n]|[^\r\n]+", data):
            fits = len(self._line) <= MAX_LINE_BYTES
            if piece in b"\r\n":
                line, self._line = self._line, b""
                if fits:
                    yield line
            elif fits:
                self._line += piece
                if len(self._line) > MAX_LINE_BYTES:
                    yield None
