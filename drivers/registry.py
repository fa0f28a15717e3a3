"""The kinds of sensor. Each is a module with a `Settings` class, and is imported only when a config names it."""

from importlib import import_module
from typing import NamedTuple

from .sensor import SensorSettings


class Kind(NamedTuple):
    module: str
    description: str


KINDS = {
    "ina219": Kind("devices.ina219", "I2C chip, up to 26 V; above that, two chips and a divider"),
    "ina226": Kind("devices.ina226", "I2C chip, up to 36 V"),
    "ina228": Kind("devices.ina228", "I2C chip, up to 85 V"),
    "ina238": Kind("devices.ina238", "I2C chip, up to 85 V"),
    "vedirect": Kind("devices.vedirect", "Victron SmartShunt or BMV"),
    "pzem017": Kind("devices.pzem017", "Peacefair PZEM-017, over RS-485"),
    "junctek": Kind("devices.junctek", "Junctek KG-F or KH-F"),
    "lines": Kind("devices.lines", "CSV or JSON lines from an Arduino"),
    "mqtt": Kind("devices.mqtt", "topics that another device publishes"),
    "replay": Kind("files.replay", "a recorded file"),
    "simulated": Kind("simulator.sensor", "a simulated pond"),
}


def settings_class(kind: str) -> type[SensorSettings]:
    found: type[SensorSettings] = import_module(f".{KINDS[kind].module}", __package__).Settings
    return found
