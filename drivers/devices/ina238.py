"""The INA238 and INA237, good to 85 V."""

from typing import ClassVar

from .i2c import Bus, Chip, ChipSettings, Inputs

CONFIG, ADC_CONFIG, SHUNT, BUS = 0x00, 0x01, 0x04, 0x05
WIDE_RANGE = 0x0000
SET_UP = 0xBB6B  # both inputs, continuously, 64 conversions of 1.05 ms each
SHUNT_STEP_V, BUS_STEP_V = 5e-6, 3.125e-3


class Settings(ChipSettings, kw_only=True, frozen=True):
    limit_v: ClassVar[float] = 85.0
    full_scale_v: ClassVar[float] = 0.16384
    identity: ClassVar[str | None] = "ina238"

    def set_up(self, bus: Bus) -> Chip:
        return Ina238(bus, self.address)


class Ina238:
    def __init__(self, bus: Bus, address: int) -> None:
        self._bus, self._address = bus, address
        bus.write(address, CONFIG, WIDE_RANGE)
        bus.write(address, ADC_CONFIG, SET_UP)

    def inputs(self) -> Inputs:
        return Inputs(self._steps(BUS) * BUS_STEP_V, self._steps(SHUNT) * SHUNT_STEP_V)

    def is_set_up(self) -> bool:
        return self._bus.read(self._address, ADC_CONFIG) == SET_UP

    def _steps(self, register: int) -> float:
        return self._bus.read(self._address, register, signed=True)
