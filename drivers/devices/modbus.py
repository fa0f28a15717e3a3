"""Reading registers over Modbus RTU. No I/O.

RS-485 adapters add stray bytes around a reply, or echo the request, so the reply is found by its CRC.
"""

import struct

ANY_ADDRESS = 248  # a lone device answers to it, perhaps under its own address
REFUSED = 0x80  # added to the function
REFUSAL_BYTES = 5
MAX_KEPT_BYTES = 256  # the longest frame


def crc(body: bytes) -> bytes:
    value = 0xFFFF
    for byte in body:
        value ^= byte
        for _ in range(8):
            value = (value >> 1) ^ (0xA001 if value & 1 else 0)
    return value.to_bytes(2, "little")


class Query:
    """One request, and the search for its reply."""

    def __init__(self, address: int, function: int, first: int, count: int) -> None:
        body = struct.pack(">BBHH", address, function, first, count)
        self.request = body + crc(body)
        self._address, self._function, self._count = address, function, count
        self._heard = b""

    @property
    def heard_something(self) -> bool:
        """More than an adapter gives with no device on the wire."""
        return bool(self._heard.replace(self.request, b"").strip(b"\x00\xff"))

    def feed(self, data: bytes) -> list[tuple[int, ...]]:
        """Return the reply once it is whole: its registers, of which a refusal has none."""
        self._heard = self._heard[-MAX_KEPT_BYTES:] + data
        data_bytes = 2 * self._count
        for start in range(len(self._heard)):
            if self._is_frame(start, bytes([self._function, data_bytes]), data_bytes + 5):
                return [struct.unpack_from(f">{self._count}H", self._heard, start + 3)]
            if self._is_frame(start, bytes([self._function + REFUSED]), REFUSAL_BYTES):
                return [()]
        return []

    def _is_frame(self, start: int, after_address: bytes, size: int) -> bool:
        frame = self._heard[start : start + size]
        return (
            len(frame) == size
            and self._address in (frame[0], ANY_ADDRESS)
            and frame.startswith(after_address, 1)
            and crc(frame[:-2]) == frame[-2:]
        )
