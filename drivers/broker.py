"""How to reach an MQTT broker. The daemon's publisher and the `mqtt` sensor share it."""

import os
from functools import cache
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from .errors import ConfigError

CREDENTIAL = "mqtt-password"

Topic = Annotated[str, Meta(pattern=r"^[^+#\x00]+\Z", max_length=512)]


class BrokerSettings(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    host: Annotated[str, Meta(min_length=1)] = "127.0.0.1"
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None  # 1883, or 8883 with TLS
    username: str | None = None
    password_file: Path | None = None
    tls: bool = False
    ca_file: Path | None = None  # implies `tls`; without it, the system's authorities

    def __post_init__(self) -> None:
        try:
            self.host.encode("idna")  # or this error would end paho's thread
        except UnicodeError as error:
            raise ValueError(f"`host` {self.host!r} is not a host name") from error
        if self.password_file and not self.username:
            raise ValueError("`password_file` needs a `username`")

    @property
    def encrypted(self) -> bool:
        return self.tls or self.ca_file is not None

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.encrypted else 1883)

    @property
    def place(self) -> str:
        return "{}:{}".format(*self.address)

    def password(self) -> str | None:
        """From systemd's credential if the service has one, else from `password_file`."""
        if not self.password_file:
            return None
        path = self.password_file
        if path.name == CREDENTIAL and (folder := os.environ.get("CREDENTIALS_DIRECTORY")):
            path = Path(folder, CREDENTIAL)
        return _read_password(path)


@cache
def _read_password(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "not UTF-8 text"
        raise ConfigError(f"`password_file` {path}: {reason}") from error
