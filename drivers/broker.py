"""How to reach an MQTT broker. The daemon's publisher and the `mqtt` sensor share it."""

import os
import sys
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from .errors import ConfigError

if TYPE_CHECKING:
    from paho.mqtt.client import Client

KEEPALIVE_S = 15  # a frozen broker is noticed within twice this
MAX_RETRY_S = 5
IDLE_S = 3.0  # paho's thread would wake every second, at a third of the daemon's CPU time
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

    def password(self) -> str | None:
        """From systemd's credential if the service has one, else from `password_file`."""
        if not self.password_file:
            return None
        path = self.password_file
        if path.name == CREDENTIAL and (folder := os.environ.get("CREDENTIALS_DIRECTORY")):
            path = Path(folder, CREDENTIAL)
        return _read_password(path)

    def client(self, client_id: str = "") -> "Client":
        """A client that connects, and keeps reconnecting, once `loop_start` is called."""
        _import_paho()
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        client = Client(CallbackAPIVersion.VERSION2, client_id=client_id)
        client.suppress_exceptions = True  # or an error in a callback ends the network thread unseen
        client.max_inflight_messages = 0  # no limit, so that no message overtakes one that paho holds back
        client.reconnect_delay_set(1, MAX_RETRY_S)
        if self.username:
            client.username_pw_set(self.username, self.password())
        if self.encrypted:
            try:
                client.tls_set(ca_certs=str(self.ca_file) if self.ca_file else None)
            except OSError as error:
                raise ConfigError(f"`ca_file` {self.ca_file}: {error.strerror}") from error
        client.loop_forever = partial(client.loop_forever, IDLE_S)  # type: ignore[method-assign]
        client.connect_async(*self.address, keepalive=KEEPALIVE_S)
        return client


def _import_paho() -> None:
    """paho imports `urllib.request`, which takes 2 MiB, but uses it only where PySocks is installed."""
    if "urllib.request" not in sys.modules and not find_spec("socks"):
        sys.modules["urllib.request"] = ModuleType("urllib.request")
        try:
            import_module("paho.mqtt.client")
        finally:
            del sys.modules["urllib.request"]


@cache
def _read_password(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "not UTF-8 text"
        raise ConfigError(f"`password_file` {path}: {reason}") from error
