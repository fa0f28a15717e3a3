"""INA chips at register level, behind the SMBus class that the real Adafruit libraries talk to."""

import errno
import os
from types import SimpleNamespace

TI = 0x5449

# Registers after a reset, then (register, volts a step, bits, bits shifted left) for the shunt and the bus.
CHIPS = {
    "ina219": ({0x00: 0x399F, 0x05: 0}, (0x01, 10e-6, 16, 0), (0x02, 4e-3, 14, 3)),
    "ina226": ({0x00: 0x4127, 0xFE: TI, 0xFF: 0x2260}, (0x01, 2.5e-6, 16, 0), (0x02, 1.25e-3, 16, 0)),
    "ina228": ({0: 0, 1: 0xFB68, 0x3E: TI, 0x3F: 0x2281}, (0x04, 312.5e-9, 20, 4), (0x05, 195.3125e-6, 20, 4)),
    "ina238": ({0: 0, 1: 0xFB68, 0x3E: TI, 0x3F: 0x2381}, (0x04, 5e-6, 16, 0), (0x05, 3.125e-3, 16, 0)),
}


class FakeChip:
    def __init__(self, kind, bus_v=24.0, shunt_v=0.0):
        self.kind, self.bus_v, self.shunt_v = kind, bus_v, shunt_v
        self.pointer = 0
        self.writes = []
        self.reset()

    def reset(self):
        self.registers = dict(CHIPS[self.kind][0])

    def write(self, data):
        self.writes.append(data)
        if data:
            self.pointer = data[0]
        if len(data) == 3:
            self.registers[self.pointer] = int.from_bytes(data[1:])

    def read(self):
        _, shunt, bus = CHIPS[self.kind]
        shunt_v = self.shunt_v
        if self.kind == "ina219":
            limit_v = 0.04 * 2 ** (self.registers[0] >> 11 & 3)
            shunt_v = max(-limit_v, min(shunt_v, limit_v))
        for volts, (register, step_v, bits, shift) in ((shunt_v, shunt), (self.bus_v, bus)):
            if register == self.pointer:
                steps = max(-(2 ** (bits - 1)), min(round(volts / step_v), 2 ** (bits - 1) - 1))
                size = (bits + shift) // 8
                return ((steps << shift) % 256**size).to_bytes(size)
        return self.registers.get(self.pointer, 0).to_bytes(2)


class FakeBus:
    """Bus 1. `fault` may be "errors", "stuck high" or "denied"."""

    def __init__(self, monkeypatch):
        self.chips = {}
        self.fault = None
        exists = SimpleNamespace(exists=lambda path: path == "/dev/i2c-1")
        monkeypatch.setattr("adafruit_extended_bus.path", exists)
        monkeypatch.setattr("Adafruit_PureIO.smbus.SMBus", self._open)

    def _open(self, _number):
        if self.fault == "denied":
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        return self

    def _chip(self, address):
        if self.fault == "errors" or address not in self.chips:
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return self.chips[address]

    def write_bytes(self, address, data):
        self._chip(address).write(bytes(data))

    def read_bytes(self, address, size):
        data = self._chip(address).read()
        return (b"" if self.fault == "stuck high" else data).ljust(size, b"\xff")[:size]

    def read_i2c_block_data(self, address, register, size):
        self.write_bytes(address, register)
        return self.read_bytes(address, size)
