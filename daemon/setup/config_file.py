"""Writing and rewriting the config file. Settings are held flat, under dotted keys such as `sensor.port`."""

import logging
import os
import shutil
import time
import tomllib
from collections.abc import MutableMapping
from contextlib import suppress
from datetime import date
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
import tomlkit
from tomlkit.items import AbstractTable, Table

from ...drivers.durable import replacing
from ...drivers.errors import ConfigError
from ...drivers.registry import KINDS, settings_class
from ..config import Config, in_lower_case, parse_config
from ..notify.urls import HEARTBEAT_CREDENTIAL, URLS_CREDENTIAL

log = logging.getLogger(__name__)

Keys = dict[str, Any]

EXAMPLE_PORT = "/dev/serial/by-id/YOUR-ADAPTER"  # marks the example config, whose values are nobody's answers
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
    "pump.system_cost": (900, "for when it breaks even"),
    "pump.installed": (date(2026, 4, 30), "when the system began to save"),
    "notify.urls_file": (URLS_CREDENTIAL, "an Apprise URL on each line; `pondpower setup` writes it"),
    "notify.heartbeat_url_file": (HEARTBEAT_CREDENTIAL, "one URL, called while readings arrive"),
}


def flatten(table: dict[str, Any], prefix: str = "") -> Keys:
    keys: Keys = {}
    for name, value in table.items():
        keys |= flatten(value, f"{prefix}{name}.") if isinstance(value, dict) and value else {prefix + name: value}
    return keys


def read_keys(path: Path) -> Keys:
    """What a valid config file sets."""
    return keys_in(path.read_text(encoding="utf-8-sig"))


def check(keys: Keys, folder: Path) -> Config:
    """The config that these keys make, by way of TOML, so that whatever passes can be written."""
    tables: dict[str, Any] = {}
    try:
        for key, value in keys.items():
            table, name = _place(tables, key)
            table.setdefault(name, {} if value == {} else value)
        return parse_config(tomllib.loads(tomlkit.dumps(tables).encode().decode()), folder)
    except ValueError as error:
        raise ConfigError(f"these settings cannot be written as TOML: {error}") from error


def render(keys: Keys) -> str:
    """A new file, with a comment on each key and the most useful of those that are not set."""
    fields = {f"sensor.{field.name}": field for field in msgspec.structs.fields(settings_class(keys["sensor.kind"]))}
    tables: dict[str, list[str]] = {}
    for key in {**NOTES, **keys}:
        table, _, name = key.rpartition(".")
        if keys.get(key) == {}:
            tables.setdefault(key, [])
        elif key in keys or table != "sensor" or key in fields:
            example, comment = NOTES.get(key, (None, ""))
            value = keys.get(key, fields[key].default if example is None and key in fields else example)
            text = hex(value) if name.endswith("address") and "sensor.bus" in fields else _as_toml(value)
            line = f"{'' if key in keys else '# '}{name} = {text}"
            tables.setdefault(table, []).append(f"{line:<32}  # {comment}" if comment else line)
    parts = [HEADER]
    for table, lines in tables.items():
        in_use = table in keys or _has_keys_under(table, keys)
        parts.append("\n".join([f"{'' if in_use else '# '}[{table}]", *lines] if table else lines))
    return "\n\n".join(parts) + "\n"


def rewritten(path: Path, keys: Keys) -> str:
    """A valid config file, changed to hold these keys. What its owner has written in it stays as it is."""
    text, earlier = path.read_text(encoding="utf-8-sig"), read_keys(path)
    keys = {key: value for key, value in keys.items() if value != {} or not _has_keys_under(key, keys)}
    if text == render(earlier):
        return render(keys)
    document = tomlkit.parse(text)
    for key in earlier:
        if outermost := _outermost_unused(key, keys):
            table, name = _place(document, outermost)
            table.pop(name, None)
    for key, value in keys.items():
        if value != earlier.get(key):
            _set(*_place(document, key), value)
    with suppress(tomllib.TOMLDecodeError):
        if keys_in(text := document.as_string()) == keys:
            return text.replace("\n", "\r\n") if b"\r\n" in path.read_bytes() else text
    # tomlkit can misplace a key in a file of dotted keys with no table headers.
    log.warning("%s could not be changed in place, so it is written afresh. Your comments are in its copy", path)
    return render(keys)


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


def keys_in(text: str) -> Keys:
    return flatten(in_lower_case(tomllib.loads(text)))


def _has_keys_under(table: str, keys: Keys) -> bool:
    return any(key.startswith(table + ".") for key in keys)


def _outermost_unused(key: str, keys: Keys) -> str | None:
    """The key or, if nothing is left in it, its table: even an empty [mqtt] turns the broker on."""
    parts = key.split(".")
    names = (".".join(parts[:depth]) for depth in range(1, len(parts) + 1))
    return next((name for name in names if name not in keys and not _has_keys_under(name, keys)), None)


def _place(table: MutableMapping[str, Any], key: str) -> tuple[MutableMapping[str, Any], str]:
    """The table in which a key belongs, made if need be, and the key's name as it is spelled there."""
    first, _, rest = key.partition(".")
    name = next((name for name in table if name.lower() == first.lower()), first)
    if not rest:
        return table, name
    if name not in table:
        table[name] = {}
    if not isinstance(table[name], MutableMapping):
        raise ValueError(f"`{name}` is not a table")
    return _place(table[name], rest)


def _set(table: MutableMapping[str, Any], name: str, value: object) -> None:
    """A new key goes after its table's last one. The comments below that may be another table, switched off."""
    has_header = isinstance(table, Table) and not table.is_super_table()
    body = table.value.body if isinstance(table, Table) and has_header else []
    values = [item for key, item in body if key and not isinstance(item, AbstractTable)]
    if value == {}:
        table.setdefault(name, {})
    elif name in table or not values:
        table[name] = value
    else:
        values[-1].trivia.trail = values[-1].trivia.trail.rstrip("\n") + "\n" + tomlkit.dumps({name: value})


def _as_toml(value: object) -> str:
    return str(tomlkit.item(list(value) if isinstance(value, tuple) else value).as_string())
