"""The kinds of sensor. Each is the module of that name in this package, with a `Settings` class."""

from importlib import import_module

from .sensor import SensorSettings

KINDS = {
    "ina219": "I2C chip, up to 26 V; above that, two chips and a divider",
    "ina226": "I2C chip, up to 36 V",
    "ina228": "I2C chip, up to 85 V",
    "ina238": "I2C chip, up to 85 V",
    "vedirect": "Victron SmartShunt or BMV",
    "pzem017": "Peacefair PZEM-017, over RS-485",
    "junctek": "Junctek KG-F or KH-F",
    "lines": "CSV or JSON lines from an Arduino",
    "mqtt": "topics that another device publishes",
    "replay": "a recorded CSV file",
    "simulated": "a simulated pond",
}


def settings_class(kind: str) -> type[SensorSettings]:
    found: type[SensorSettings] = import_module(f".{kind}", __package__).Settings
    return found
