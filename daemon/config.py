"""The config file, checked."""

import difflib
import math
import os
import re
import socket
import tomllib
from datetime import date
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from ..drivers.broker import BrokerSettings, Topic
from ..drivers.errors import ConfigError
from ..drivers.registry import KINDS, settings_class
from ..drivers.sensor import SensorSettings

DEFAULT_CONFIG = Path("/etc/pondpower/config.toml")
MAX_CONFIG_BYTES = 64 * 1024

Positive = Annotated[float, Meta(gt=0)]
T = TypeVar("T")


class Table(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    pass


class Mqtt(BrokerSettings, kw_only=True, frozen=True):
    discovery: bool = True
    discovery_prefix: Topic = "homeassistant"


class Truth(Table, kw_only=True, frozen=True):
    """A topic that knows the real state, and so labels samples with no human."""

    topic: Topic
    json_key: str | None = None
    battery: tuple[str, ...] = ("battery",)
    grid: tuple[str, ...] = ("grid",)
    grid_above: float | None = None  # for a smart plug on the grid side that reports watts
    fresh_s: Positive = 600.0


class Web(Table, kw_only=True, frozen=True):
    listen: str = "127.0.0.1:8080"
    url: Annotated[str, Meta(pattern=r"^https?://\S+\Z")] | None = None  # where phones reach it, behind a proxy or VPN

    def __post_init__(self) -> None:
        host, _, port = self.listen.rpartition(":")
        if not (host and port.isdecimal() and 0 < int(port) < 65536):
            raise ValueError('`listen` must be HOST:PORT, such as "127.0.0.1:8080"')

    def page_url(self) -> str:
        """Where a browser finds the page."""
        host, _, port = self.listen.rpartition(":")
        if host in ("0.0.0.0", "[::]", "*"):
            host = f"{socket.gethostname().partition('.')[0]}.local"
        return self.url or f"http://{host}:{port}/"


class Pump(Table, kw_only=True, frozen=True):
    watts: Positive | Annotated[list[Annotated[float, Meta(ge=0)]], Meta(min_length=12, max_length=12)] | None = None
    tariff: Positive | None = None  # money per kWh
    currency: Annotated[str, Meta(pattern=r"^[A-Z]{3}\Z")] = "USD"
    system_cost: Positive | None = None
    installed: date | None = None  # when the system began to save money


class Alerts(Table, kw_only=True, frozen=True):
    battery_low_v: Positive | None = None  # by default, learned from where the pump switches to the grid
    switches_per_hour: Annotated[int, Meta(ge=2)] = 10
    no_battery_days: Positive = 3.0
    frozen_hours: Positive = 24.0


class Notify(Table, kw_only=True, frozen=True):
    """The URLs are secrets and the config is not, so it only names their files."""

    urls_file: Path | None = None  # an Apprise URL on each line
    heartbeat_url_file: Path | None = None

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.urls_file, self.heartbeat_url_file) if path]


class Storage(Table, kw_only=True, frozen=True):
    max_mb: Annotated[float, Meta(ge=1)] = 1000.0


class Learning(Table, kw_only=True, frozen=True):
    automatic: bool = True  # retrain unasked. Hindsight settles the history either way


class Config(Table, kw_only=True, frozen=True):
    sensor: SensorSettings
    name: str = "pond"
    data_dir: Path = Path("/var/lib/pondpower")
    mqtt: Mqtt | None = None
    truth: Truth | None = None
    web: Web = field(default_factory=Web)
    pump: Pump = field(default_factory=Pump)
    alerts: Alerts = field(default_factory=Alerts)
    notify: Notify = field(default_factory=Notify)
    storage: Storage = field(default_factory=Storage)
    learning: Learning = field(default_factory=Learning)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", self.name):
            raise ValueError("`name` goes into topics and entity ids: use up to 64 letters, digits, - and _")
        if self.truth and not self.mqtt:
            raise ValueError("[truth] needs an [mqtt] table")

    @property
    def brokers(self) -> set[BrokerSettings]:
        """The one that is published to, and the one that the sensor listens to."""
        return {broker for broker in (self.mqtt, getattr(self.sensor, "broker", None)) if broker}


def load_config(path: Path) -> Config:
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise ConfigError(f"larger than {MAX_CONFIG_BYTES // 1024} KiB, so not a config file")
        return parse_config(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.absolute().parent)
    except FileNotFoundError as error:
        raise ConfigError(f"{path}: no such file. `pondpower setup` writes one") from error
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from error
    except UnicodeError as error:
        raise ConfigError(f"{path}: not UTF-8 text. Save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, ConfigError) as error:
        raise ConfigError(f"{path}: {error}") from error


def parse_config(tables: dict[str, Any], folder: Path) -> Config:
    """Check parsed TOML. A relative path in it starts from `folder`."""
    tables = in_lower_case(tables)
    _refuse_non_finite(tables, "")
    sensor = tables.get("sensor")
    if not isinstance(sensor, dict):
        _convert(tables | {"sensor": {"kind": "", "measures": "net"}}, Config, "", folder)  # it may name a typo
        raise ConfigError("a [sensor] table is required")
    kind = sensor.get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        raise ConfigError(f"`sensor.kind` must be one of {', '.join(KINDS)}")
    if "measures" not in sensor:
        raise ConfigError(
            '`sensor.measures` is required: "net" for a signed shunt at the battery, "load" for one in the '
            'inverter\'s cable, "magnitude" if it loses the sign, "discharge" if it reads zero while charging'
        )
    config = _convert({**tables, "sensor": {"kind": kind, "measures": "net"}}, Config, "", folder)
    settings = _convert(sensor, settings_class(kind), "sensor", folder)
    if getattr(settings, "broker", True) is None:  # a sensor that listens to MQTT shares [mqtt] by default
        if not config.mqtt:
            raise ConfigError(f'`sensor.kind` "{kind}" needs an [mqtt] or a [sensor.broker] table')
        settings = msgspec.structs.replace(settings, broker=config.mqtt)
    return msgspec.structs.replace(config, sensor=settings)


def in_lower_case(table: dict[str, Any]) -> dict[str, Any]:
    """With every key in lower case, and the values of `kind` and `measures` too."""
    found: dict[str, Any] = {}
    for key, value in table.items():
        if (key := key.lower()) in found:
            raise ConfigError(f"`{key}` is given twice")
        is_word = key in ("kind", "measures") and isinstance(value, str)
        found[key] = in_lower_case(value) if isinstance(value, dict) else value.lower() if is_word else value
    return found


def _convert(table: dict[str, Any], shape: type[T], where: str, folder: Path) -> T:
    def to_path(_: type, value: object) -> Path:
        if not isinstance(value, str) or not value or "\0" in value:
            raise ValueError("expected a path in quotes")
        if "://" in value:  # it may be a secret, which as a path would reach messages and backups
            raise ValueError("expected the name of a file, not a URL")
        return folder / os.path.expanduser(value)  # noqa: PTH111 (pathlib's fails on an unknown user)

    try:
        found = msgspec.convert(table, shape, dec_hook=to_path, strict=False)  # a number may be in quotes
    except msgspec.ValidationError as error:
        raise ConfigError(_explain(str(error), shape, where)) from error
    _refuse_non_finite(msgspec.to_builtins(found, enc_hook=str), where)  # those that were in quotes
    return found


def _explain(message: str, shape: Any, where: str) -> str:
    """Reword msgspec's message in the terms of the file, with the keys or values that would do."""
    reason, _, path = message.partition(" - at `$")
    steps = re.findall(r"\.(\w+)", path)
    info: Any = msgspec.inspect.type_info(shape)
    for step in steps:
        info = next(item.type for item in info.fields if item.name == step)
        info = getattr(info, "types", [info])[0]
    place = [where, *steps] if where else steps
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", reason, re.DOTALL):
        close = difflib.get_close_matches(unknown[1], [item.name for item in info.fields], n=1)
        return f"unknown key `{'.'.join([*place, unknown[1]])}`" + (f". Did you mean `{close[0]}`?" if close else "")
    if missing := re.fullmatch(r"Object missing required field `(.*)`", reason):
        return f"`{'.'.join([*place, missing[1]])}` is required"
    if isinstance(info, msgspec.inspect.LiteralType):
        reason = f"must be one of {', '.join(map(str, info.values))}"
    if isinstance(info, msgspec.inspect.DateType):
        reason = "must be a date, as in 2026-04-30"
    return f"`{'.'.join(place)}`: {reason.replace(' | null', '')}" if place else reason


def _refuse_non_finite(value: object, key: str) -> None:
    if isinstance(value, dict):
        for name, inner in value.items():
            _refuse_non_finite(inner, f"{key}.{name}" if key else name)
    elif isinstance(value, list):
        for inner in value:
            _refuse_non_finite(inner, key)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ConfigError(f"`{key}` must be a finite number")
