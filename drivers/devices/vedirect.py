"""Victron's VE.Direct text protocol, as a SmartShunt or BMV sends it once a second."""

import logging
import re

from ..sensor import Dropped, Frame, Measured, Sensor
from .port import Listener, Port, SerialSettings

log = logging.getLogger(__name__)

BAUD = 19200
MAX_BLOCK_BYTES = 1024  # 22 fields of the largest size fit
LAST_LABEL = b"\r\nChecksum\t"
FIELDS = re.compile(rb"(\r\n[!-~]+\t[^\x00-\x1f]*)*")
WHOLE_NUMBER = re.compile(rb"[-+]?\d{1,9}")
HEX_START, HEX_DIGITS = ord(":"), b"0123456789ABCDEFabcdef"
HEX_ENDS = b"\n\xfe"  # some chargers garble the LF


class Settings(SerialSettings, kw_only=True, frozen=True):
    def open(self) -> Sensor:
        return Listener(Port(self.port, BAUD), BlockParser())


class BlockParser:
    """Works on bytes, not lines, because the checksum is one raw byte that may be a colon, CR, LF or TAB."""

    def __init__(self) -> None:
        self._block = bytearray()
        self._in_hex = False
        self._first = True
        self._warned = False

    def feed(self, data: bytes) -> list[Frame]:
        return [frame for byte in data if (frame := self._take(byte))]

    def _take(self, byte: int) -> Frame | None:
        if self._block.endswith(LAST_LABEL):
            block, self._block = bytes(self._block), bytearray()
            first, self._first = self._first, False
            if (sum(block) + byte) % 256:
                return None if first else Dropped("wrong checksum")  # the port may have opened in mid-block
            return self._parse(block.removesuffix(LAST_LABEL))
        # A HEX frame may interrupt a block anywhere, and is no part of its sum.
        if byte == HEX_START or (self._in_hex and byte in HEX_DIGITS):
            self._in_hex = True
            return None
        was_in_hex, self._in_hex = self._in_hex, False
        if not (was_in_hex and byte in HEX_ENDS):
            self._block.append(byte)
        if len(self._block) > MAX_BLOCK_BYTES:
            self._block.clear()
            return Dropped("these bytes are not VE.Direct")
        return None

    def _parse(self, block: bytes) -> Frame | None:
        # An 8-bit sum passes one corruption in 256, and any number of added NULs, so the shape is checked too.
        if not FIELDS.fullmatch(block):
            return Dropped("a garbled block")
        pairs = [line.split(b"\t") for line in block.split(b"\r\n")[1:]]
        fields = dict(pairs)
        if len(fields) != len(pairs):
            return Dropped("two blocks run together")
        if b"V" not in fields:
            return None  # monitors send their history in every second block
        if not all(WHOLE_NUMBER.fullmatch(fields.get(label, b"")) for label in (b"V", b"I")):
            return Dropped("a block without the battery's volts and amps (V and I)")
        if b"CS" in fields and not self._warned:
            self._warned = True
            log.warning(
                "This VE.Direct device is a charger, not a battery monitor. "
                "It reports its own current, which misses a pump that is wired to the battery"
            )
        return Measured(int(fields[b"V"]) / 1000, int(fields[b"I"]) / 1000)
