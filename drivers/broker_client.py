"""A paho client for a broker's settings. It stands apart from them, so that reading a config does not load paho."""

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from .broker import BrokerSettings
from .errors import ConfigError

KEEPALIVE_S = 15  # a frozen broker is noticed within twice this
MAX_RETRY_S = 5


def make_client(broker: BrokerSettings, client_id: str = "", reconnects: bool = True) -> Client:
    """A client that connects once `loop_start` is called."""
    client = Client(CallbackAPIVersion.VERSION2, client_id=client_id, reconnect_on_failure=reconnects)
    client.suppress_exceptions = True  # or an error in a callback ends the network thread unseen
    client.max_inflight_messages = 0  # no limit, so that no message overtakes one that paho holds back
    client.reconnect_delay_set(1, MAX_RETRY_S)
    if broker.username:
        client.username_pw_set(broker.username, broker.password())
    if broker.encrypted:
        try:
            client.tls_set(ca_certs=str(broker.ca_file) if broker.ca_file else None)
        except OSError as error:
            raise ConfigError(f"`ca_file` {broker.ca_file}: {error.strerror}") from error
    client.connect_async(*broker.address, keepalive=KEEPALIVE_S)
    return client
