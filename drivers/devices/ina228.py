"""The INA228, good to 85 V: the INA238's registers and ranges, with four more bits."""

from typing import ClassVar

from . import ina238
from .i2c import Bus, Chip


class Settings(ina238.Settings, kw_only=True, frozen=True):
    identity: ClassVar[str | None] = "ina228"

    def set_up(self, bus: Bus) -> Chip:
        return Ina228(bus, self.address)


class Ina228(ina238.Ina238):
    def _steps(self, register: int) -> float:
        """Three bytes: the INA238's two, four bits of fraction and four that are reserved."""
        return (self._bus.read(self._address, register, size=3, signed=True) >> 4) / 16
