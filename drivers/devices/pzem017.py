"""Peacefair's PZEM-017 DC meter, over Modbus RTU. Its current has no sign."""

import time
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta

from ..errors import ConfigError, SensorError
from ..sensor import Dropped, Frame, Measured, Sensor
from .modbus import Query
from .port import Port, SerialSettings

BAUD, STOP_BITS = 9600, 2
BETWEEN_FRAMES_S = 0.005  # Modbus ends a frame with a silence of 3.5 characters
HOLDING, INPUT = 3, 4  # Modbus functions. Both only read
SHUNT_REGISTER = 3
SHUNT_AMPS = {0: 100, 1: 50, 2: 200, 3: 300}
MEASUREMENT_REGISTERS = 8  # it refuses the 9 or 10 that the AC meters have


class Settings(SerialSettings, kw_only=True, frozen=True):
    shunt_amps: Literal[50, 100, 200, 300] = 100
    address: Annotated[int, Meta(ge=1, le=248)] = 1  # 248 reaches a lone meter, whatever its address

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.measures == "net":
            raise ValueError(
                'a PZEM-017 gives no sign, so `measures` cannot be "net": '
                'use "load" if its shunt is in the inverter\'s cable, or "magnitude" if it is at the battery'
            )

    @property
    def polled(self) -> bool:
        return True

    def open(self) -> Sensor:
        meter = Meter(Port(self.port, BAUD, STOP_BITS), self.address)
        try:
            meter.check_shunt(self.shunt_amps)
        except BaseException:
            meter.close()
            raise
        return meter


class Meter:
    def __init__(self, port: Port, address: int) -> None:
        self._port, self._address = port, address

    def check_shunt(self, fitted_amps: int) -> None:
        """A meter that is set for another shunt scales the current with no sign of it."""
        reply = self._ask(HOLDING, SHUNT_REGISTER, 1)
        if isinstance(reply, Dropped):
            raise SensorError(f"{self._port.path}: asked for its shunt setting, the meter gave {reply.reason}")
        if (set_amps := SHUNT_AMPS.get(reply[0])) != fitted_amps:
            raise ConfigError(
                f"the meter is set for a shunt of {set_amps or 'unknown'} A, but `shunt_amps` is {fitted_amps}. "
                "Both must match the shunt's stamp; Peacefair's program sets the meter"
            )

    def read(self) -> Sequence[Frame]:
        reply = self._ask(INPUT, 0, MEASUREMENT_REGISTERS)
        return [reply if isinstance(reply, Dropped) else Measured(reply[0] / 100, reply[1] / 100)]

    def close(self) -> None:
        self._port.close()

    def _ask(self, function: int, first: int, count: int) -> tuple[int, ...] | Dropped:
        query = Query(self._address, function, first, count)
        time.sleep(BETWEEN_FRAMES_S)
        self._port.ask(query.request)
        if replies := self._port.listen(query):
            return replies[0] or Dropped("a Modbus refusal. Is it a PZEM-017?")
        if query.heard_something:
            return Dropped("a garbled Modbus reply")
        raise SensorError(
            f"{self._port.path}: no answer from address {self._address}. "
            "Check `address`, A and B, and the 5 V on the meter's RS-485 side"
        )
