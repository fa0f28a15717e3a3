"""Writing a commented config file. Settings are held flat, under dotted keys such as `sensor.port`."""

import json
import os
import shutil
import time
import tomllib
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from ...drivers.durable import replacing
from ...drivers.errors import ConfigError
from ...drivers.registry import KINDS, settings_class
from ..config import Config, parse_config

Keys = dict[str, Any]

HEADER = """\
# pondpower's settings. A key behind a # is not set, and shows its default or an example.
# After a change: sudo systemctl restart pondpower pondpower-web"""

# In the order of the file: a value to show while the key is not set, and its comment.
NOTES: dict[str, tuple[object, str]] = {
    "name": ("pond", "in MQTT topics and entity ids"),
    "data_dir": ("/var/lib/pondpower", "samples, flips, labels and models"),
    "sensor.kind": ("", " ".join(KINDS)),
    "sensor.measures": ("", "net: signed, at the battery; load: in the inverter's cable; magnitude; discharge"),
    "sensor.port": ("", "a name under /dev/serial survives replugging"),
    "sensor.baud": (9600, ""),
    "sensor.columns": (["voltage", "current"], "every column of a CSV line"),
    "sensor.listen_only": (False, "true if the display shares the wire"),
    "sensor.shunt_amps": (100, "as stamped on the shunt"),
    "sensor.shunt_ohms": (0.0015, "0.0015 for a shunt of 50 A and 75 mV"),
    "sensor.battery_max_v": (30, "the most that the battery ever reaches"),
    "sensor.bus": (1, "/dev/i2c-1"),
    "sensor.address": (None, ""),
    "sensor.voltage_address": (0x41, "above 26 V: a second INA219, behind a divider"),
    "sensor.divider_ratio": (2.0, "the battery's volts over the volts at that chip"),
    "sensor.voltage_topic": ("", ""),
    "sensor.current_topic": ("", ""),
    "sensor.voltage_key": ("voltage", "for JSON"),
    "sensor.current_key": ("current", "for JSON"),
    "sensor.voltage_gain": (1.0, "`pondpower doctor --wiring` finds these three"),
    "sensor.current_offset": (0.0, "amps"),
    "sensor.invert_current": (False, "current must be positive while charging"),
    "mqtt.host": ("127.0.0.1", "without [mqtt], flips are only logged"),
    "mqtt.port": (1883, "8883 with TLS"),
    "mqtt.username": ("pondpower", ""),
    "mqtt.password_file": ("mqtt-password", "beside this file, for root only; systemd hands it to the service"),
    "mqtt.tls": (False, "add `ca_file` for an authority of your own"),
    "web.listen": ("127.0.0.1:8080", '"0.0.0.0:8080" lets phones on the LAN reach the page'),
    "pump.watts": (150, "for the pump's energy by source"),
    "pump.tariff": (0.3, "money per kWh, for the savings"),
    "pump.currency": ("USD", ""),
}


def flatten(table: dict[str, Any], prefix: str = "") -> Keys:
    keys: Keys = {}
    for name, value in table.items():
        keys |= flatten(value, f"{prefix}{name}.") if isinstance(value, dict) and value else {prefix + name: value}
    return keys


def read_keys(path: Path) -> Keys:
    """What a valid config file sets, as it is written there."""
    return flatten(tomllib.loads(path.read_text(encoding="utf-8-sig")))


def check(keys: Keys, folder: Path) -> Config:
    """The config that these keys make, by way of the very text that would be written."""
    try:
        lines = "\n".join(
            ".".join(map(_value, key.split("."))) + " = " + _value(value)
            for key, value in keys.items()
            if not _has_keys_under(key, keys) or value != {}
        )
        return parse_config(tomllib.loads(lines.encode().decode()), folder)
    except (UnicodeError, tomllib.TOMLDecodeError) as error:
        raise ConfigError(f"these settings cannot be written as TOML: {error}") from error


def render(keys: Keys) -> str:
    fields = {f"sensor.{field.name}": field for field in msgspec.structs.fields(settings_class(keys["sensor.kind"]))}
    tables: dict[str, list[str]] = {}
    for key in {**NOTES, **keys}:
        table, _, name = key.rpartition(".")
        if keys.get(key) == {}:
            tables.setdefault(key, [])
        elif key in keys or table != "sensor" or key in fields:
            example, comment = NOTES.get(key, (None, ""))
            value = keys.get(key, fields[key].default if example is None and key in fields else example)
            text = hex(value) if name.endswith("address") and "sensor.bus" in fields else _value(value)
            line = f"{'' if key in keys else '# '}{name} = {text}"
            tables.setdefault(table, []).append(f"{line:<32}  # {comment}" if comment else line)
    parts = [HEADER]
    for table, lines in tables.items():
        in_use = table in keys or _has_keys_under(table, keys)
        parts.append("\n".join([f"{'' if in_use else '# '}[{table}]", *lines] if table else lines))
    return "\n\n".join(parts) + "\n"


def replace_keeping_copy(path: Path, text: str, mode: int = 0o644) -> Path | None:
    """Write a file that is no more open than the one it replaces. Returns where that one was copied to."""
    path, copy = path.resolve(), None
    old = path.stat() if path.exists() else None
    if old and path.read_bytes() == text.encode():
        return None
    if old and old.st_size:
        names = (path.with_name(f"{path.name}.{time.strftime('%Y%m%d')}-{number}.bak") for number in count(1))
        copy = next(name for name in names if not name.exists())
        copy.touch(0o600)  # never readable by more users than the original
        shutil.copy2(path, copy)
    with replacing(path, 0o600) as scratch:
        scratch.write_text(text, encoding="utf-8")
        scratch.chmod(old.st_mode & mode if old else mode)
        if old and os.geteuid() == 0:
            os.chown(scratch, old.st_uid, old.st_gid)
    return copy


def _has_keys_under(table: str, keys: Keys) -> bool:
    return any(key.startswith(table + ".") for key in keys)


def _value(value: object) -> str:
    """JSON's strings are TOML's too, but for DEL."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_value(name)} = {_value(inner)}" for name, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_value, value)) + "]"
    if isinstance(value, float):
        return repr(value)
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", "\\u007f")
