"""The INA226, good to 36 V."""

from typing import ClassVar

from .i2c import Bus, Chip, ChipSettings, Inputs

CONFIG, SHUNT, BUS = 0x00, 0x01, 0x02
SET_UP = 0x4727  # both inputs, continuously, 64 conversions of 1.1 ms each
WRITABLE = 0x0FFF
SHUNT_STEP_V, BUS_STEP_V = 2.5e-6, 1.25e-3


class Settings(ChipSettings, kw_only=True, frozen=True):
    limit_v: ClassVar[float] = 36.0
    full_scale_v: ClassVar[float] = 0.08192
    identity: ClassVar[str | None] = "ina226"
    instead: ClassVar[str] = "Use an INA228 or INA238"

    def set_up(self, bus: Bus) -> Chip:
        return Ina226(bus, self.address)


class Ina226:
    def __init__(self, bus: Bus, address: int) -> None:
        self._bus, self._address = bus, address
        bus.write(address, CONFIG, SET_UP)

    def inputs(self) -> Inputs:
        return Inputs(
            self._bus.read(self._address, BUS) * BUS_STEP_V,
            self._bus.read(self._address, SHUNT, signed=True) * SHUNT_STEP_V,
        )

    def is_set_up(self) -> bool:
        return self._bus.read(self._address, CONFIG) & WRITABLE == SET_UP & WRITABLE
