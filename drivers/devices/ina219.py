"""The INA219. It stands 26 V, so a higher battery needs two: one on a low-side shunt and one behind a divider."""

from typing import Annotated, Any, ClassVar

from msgspec import Meta

from ..errors import needs_extra
from .i2c import Address, Bus, Chip, ChipSettings, Inputs

CONFIG = 0x00
SET_UP = 0x3FFF  # the widest ranges; both inputs, continuously, 128 conversions each


class Settings(ChipSettings, kw_only=True, frozen=True):
    voltage_address: Address | None = None  # the second chip
    divider_ratio: Annotated[float, Meta(ge=1)] = 1.0  # the battery's volts over the volts at that chip

    limit_v: ClassVar[float] = 26.0
    full_scale_v: ClassVar[float] = 0.32
    identity: ClassVar[str | None] = None
    instead: ClassVar[str] = (
        "Use an INA226, INA228 or INA238; or two INA219s, one on a low-side shunt and one behind a divider "
        "(`voltage_address`, `divider_ratio`)"
    )

    def __post_init__(self) -> None:
        if self.voltage_address == self.address:
            raise ValueError("`voltage_address` is a second chip, so it must differ from `address`")
        if self.divider_ratio != 1 and not self.voltage_address:
            raise ValueError(
                "`divider_ratio` needs a second chip at `voltage_address`: a divider spoils a shunt's signal"
            )
        super().__post_init__()

    @property
    def divided_by(self) -> float:
        return self.divider_ratio

    @property
    def addresses(self) -> list[int]:
        return [self.address, self.voltage_address] if self.voltage_address else [self.address]

    def set_up(self, bus: Bus) -> Chip:
        return Ina219s(bus, self.addresses)


class Ina219s:
    """The first chip gives the current and the last the voltage. They may be one and the same."""

    def __init__(self, bus: Bus, addresses: list[int]) -> None:
        with needs_extra("i2c"):
            from adafruit_ina219 import INA219
        self._bus, self._addresses = bus, addresses
        self._chips: list[Any] = []
        for address in addresses:
            with bus.reporting_failures(address):
                self._chips.append(INA219(bus.i2c, address))
            # The whole word: the library sets a field by reading the rest first, and writes a garbled read back.
            bus.write(address, CONFIG, SET_UP)

    def inputs(self) -> Inputs:
        # Not the library's `current`, which holds only for the 0.1 ohm shunt on Adafruit's board.
        with self._bus.reporting_failures(self._addresses[0]):
            shunt_v = self._chips[0].shunt_voltage
        with self._bus.reporting_failures(self._addresses[-1]):
            return Inputs(self._chips[-1].bus_voltage, shunt_v)

    def is_set_up(self) -> bool:
        return all(self._bus.read(address, CONFIG) == SET_UP for address in self._addresses)
