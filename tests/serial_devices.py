"""Ptys that stand in for serial devices, and the bytes that those devices send."""

import contextlib
import os
import select
import struct
import termios
import threading
import tty


class Pty:
    """A serial device at `link`. With `answer`, it replies to each request; with `stream`, it repeats those bytes."""

    def __init__(self, link, answer=None, stream=None):
        self.link, self.answer, self.stream = link, answer, stream
        self.heard = b""
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.device = os.ttyname(self._slave)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(self.device)
        self._plugged = True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def send(self, data):
        while data:
            data = data[os.write(self._master, data) :]

    def attributes(self):
        return termios.tcgetattr(self._slave)

    def set_speed(self, speed):
        attributes = self.attributes()
        attributes[4] = attributes[5] = speed
        termios.tcsetattr(self._slave, termios.TCSANOW, attributes)

    def unplug(self):
        if self._plugged:
            self._plugged = False
            self._thread.join()
            self.link.unlink()
            os.close(self._master)
            os.close(self._slave)

    def _serve(self):
        if self.stream:
            os.set_blocking(self._master, False)  # a device does not wait for its listener
        while self._plugged:
            if select.select([self._master], [], [], 0.02)[0]:
                request = os.read(self._master, 4096)
                self.heard += request
                self.send(self.answer(request) if self.answer else b"")
            if stream := self.stream:
                with contextlib.suppress(BlockingIOError):
                    self.send(stream() if callable(stream) else stream)


def vedirect_block(**fields):
    body = "".join(f"\r\n{label}\t{value}" for label, value in fields.items()).encode() + b"\r\nChecksum\t"
    return body + bytes([-sum(body) % 256])


def junctek_reply(centivolts, centiamps, charging, address=1):
    numbers = [centivolts, centiamps, 50000, 1200, 31000, 900, 121, 0, 0, charging, 300, 4100]
    return f":r50={address},{sum(numbers) % 255 + 1},{','.join(map(str, numbers))},\r\n".encode()


def modbus_frame(body):
    crc = 0xFFFF
    for byte in body:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0xA001 if crc & 1 else crc >> 1
    return body + struct.pack("<H", crc)


def pzem_meter(centivolts=2640, centiamps=610, shunt_code=0):
    """The `answer` of a PZEM-017 at address 1."""
    replies = {
        bytes.fromhex("01 03 00 03 00 01 74 0A"): modbus_frame(struct.pack(">BBBH", 1, 3, 2, shunt_code)),
        bytes.fromhex("01 04 00 00 00 08 F1 CC"): modbus_frame(
            struct.pack(">3B2H12x", 1, 4, 16, centivolts, centiamps)
        ),
    }
    return lambda request: replies.get(request, b"")
