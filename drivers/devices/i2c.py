"""What the INA chips share: the bus, their voltage limits and identities, resets and saturation."""

import errno
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated, Any, ClassVar, NamedTuple, Protocol

from msgspec import Meta

from ..errors import ConfigError, SensorError, needs_extra
from ..sensor import Dropped, Frame, Measured, Sensor, SensorSettings

ADDRESSES = range(0x40, 0x50)
TEXAS_INSTRUMENTS = 0x5449
# By the top 12 bits of the id register. The INA237 has the INA238's registers, and some have no id.
KINDS_AT_3F = {0x228: "ina228", 0x237: "ina238", 0x238: "ina238", 0x000: "ina238", 0xFFF: "ina238"}
KINDS_AT_FF = {0x226: "ina226", 0x227: "ina260"}
OTHER_KIND = "other"
FIRST_AVERAGE_S = 0.2  # every chip is set to average over about 0.14 s, which smooths an inverter's ripple

Address = Annotated[int, Meta(ge=ADDRESSES[0], le=ADDRESSES[-1])]


class Bus:
    """An I2C bus, opened by number: Blinka's `board` needs packages that pip does not bring."""

    def __init__(self, number: int) -> None:
        with needs_extra("i2c"):
            from adafruit_extended_bus import ExtendedI2C
        self.path = f"/dev/i2c-{number}"
        try:
            self.i2c: Any = ExtendedI2C(number, frequency=None)
        except (ValueError, RuntimeError) as error:
            raise SensorError(f"{self.path}: no such bus. Turn I2C on: sudo raspi-config nonint do_i2c 0") from error
        except OSError as error:
            denied = "permission denied. This user must be in the group i2c"
            raise SensorError(f"{self.path}: {denied if error.errno == errno.EACCES else error.strerror}") from error

    def read(self, address: int, register: int, size: int = 2, signed: bool = False) -> int:
        reply = bytearray(size)
        with self.reporting_failures(address):
            self.i2c.writeto_then_readfrom(address, bytearray([register]), reply)
        return int.from_bytes(reply, signed=signed)

    def write(self, address: int, register: int, word: int) -> None:
        with self.reporting_failures(address):
            self.i2c.writeto(address, bytes([register]) + word.to_bytes(2))

    def scan(self) -> list[int]:
        """The addresses that answer. It only reads, since to another kind of chip a register number is a command."""
        found = []
        for address in ADDRESSES:
            with suppress(OSError):
                self.i2c.readfrom_into(address, bytearray(1))
                found.append(address)
        return found

    def identify(self, address: int) -> str | None:
        """The kind of chip, if it has identity registers. The INA219 has none."""
        with suppress(SensorError):
            if self.read(address, 0x3E) == TEXAS_INSTRUMENTS:
                return KINDS_AT_3F.get(self.read(address, 0x3F) >> 4, OTHER_KIND)
        with suppress(SensorError):
            if self.read(address, 0xFE) == TEXAS_INSTRUMENTS:
                return KINDS_AT_FF.get(self.read(address, 0xFF) >> 4, OTHER_KIND)
        return None

    def close(self) -> None:
        self.i2c.deinit()

    @contextmanager
    def reporting_failures(self, address: int) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:  # ValueError: Adafruit's word for an absent chip
            raise SensorError(
                f"{self.path}: no answer from the chip at {address:#x}. Check its power, SDA, SCL and address"
            ) from error


class Inputs(NamedTuple):
    """The volts at a chip's own pins."""

    bus_v: float
    shunt_v: float


class Chip(Protocol):
    def inputs(self) -> Inputs: ...

    def is_set_up(self) -> bool:
        """False once a dip in its supply has put its settings back to their defaults."""


class ChipSettings(SensorSettings, kw_only=True, frozen=True):
    shunt_ohms: Annotated[float, Meta(gt=0, le=1)]
    battery_max_v: Annotated[float, Meta(gt=0)]
    bus: Annotated[int, Meta(ge=0)] = 1
    address: Address = 0x40
    check_identity: bool = True

    limit_v: ClassVar[float]  # the most that the chip's inputs stand
    full_scale_v: ClassVar[float]  # across the shunt
    instead: ClassVar[str] = "Use a sensor that is made for this voltage"
    identity: ClassVar[str | None]

    def __post_init__(self) -> None:
        super().__post_init__()
        if (on_chip_v := self.battery_max_v / self.divided_by) > self.limit_v:
            raise ValueError(
                f"`battery_max_v` would put {on_chip_v:g} V on an {self.kind.upper()}, which more than "
                f"{self.limit_v:g} V destroys. Do not connect it. {self.instead}"
            )

    @property
    def polled(self) -> bool:
        return True

    @property
    def divided_by(self) -> float:
        return 1.0

    @property
    def addresses(self) -> list[int]:
        return [self.address]

    def set_up(self, bus: Bus) -> Chip:
        raise NotImplementedError

    def open(self) -> Sensor:
        bus = Bus(self.bus)
        try:
            for address in self.addresses if self.check_identity else []:
                self._check_identity(bus, address)
            chip = self.set_up(bus)
        except BaseException:
            bus.close()
            raise
        time.sleep(FIRST_AVERAGE_S)
        return ChipSensor(self, bus, chip)

    def _check_identity(self, bus: Bus, address: int) -> None:
        """One chip read as another gives believable, wrong numbers."""
        bus.read(address, 0)  # an absent chip is not a wrong one
        found = bus.identify(address)
        if found == self.identity:
            return
        if bus.identify(address) != found or bus.read(address, 0) == 0xFFFF:  # a ConfigError stops the service for good
            raise SensorError(f"{bus.path}: garbled answers from the chip at {address:#x}. Check SDA and SCL")
        name = "INA237 or INA238" if found == "ina238" else str(found).upper()
        problem = f"the chip at {address:#x} is " + ("" if found in (None, OTHER_KIND) else f"an {name}, ")
        raise ConfigError(
            f"{problem}not an {self.kind.upper()}. Correct `kind`, or for a clone set `check_identity = false`"
        )


class ChipSensor:
    def __init__(self, settings: ChipSettings, bus: Bus, chip: Chip) -> None:
        self._settings, self._bus, self._chip = settings, bus, chip

    def read(self) -> Sequence[Frame]:
        settings = self._settings
        bus_v, shunt_v = self._chip.inputs()
        # Asked afterwards, this also catches a reset in mid-reading and a bus stuck at all ones or zeros.
        if not self._chip.is_set_up():
            raise SensorError(f"{self._bus.path}: the chip lost its settings. Check its power and wires")
        if bus_v > settings.limit_v:
            return [Dropped(f"{bus_v:.1f} V on a chip that stands {settings.limit_v:g} V. Disconnect it")]
        if abs(shunt_v) >= 0.999 * settings.full_scale_v:
            return [
                Dropped(
                    f"clipping: {shunt_v * 1000:.0f} mV across the shunt is the end of the chip's range. "
                    "A sense wire is loose, or the shunt's resistance is too high"
                )
            ]
        return [Measured(bus_v * settings.divided_by, shunt_v / settings.shunt_ohms)]

    def close(self) -> None:
        self._bus.close()
