"""A short connection to the broker, for commands that must say at once what is wrong with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from threading import Event

from paho.mqtt.client import Client
from paho.mqtt.reasoncodes import ReasonCode

from ...drivers.broker import BrokerSettings
from ...drivers.broker_client import make_client
from ...drivers.errors import BrokerError

WAIT_S = 10.0


@contextmanager
def logged_in(broker: BrokerSettings) -> Iterator[Client]:
    """A client that the broker has let in. Otherwise BrokerError names the cause and the fix."""
    client = make_client(broker)
    answers: SimpleQueue[ReasonCode | None] = SimpleQueue()
    client.on_connect = lambda _client, _data, _flags, reason, _properties: answers.put(reason)
    client.on_disconnect = lambda *_: answers.put(None)
    try:
        client.reconnect()  # here, not on paho's thread, which keeps the reason for a failure to itself
    except (OSError, ValueError) as error:
        tls = broker.encrypted and not isinstance(error, ConnectionRefusedError)
        fix = "`host`, `port`, `tls` and `ca_file`" if tls else "`host` and `port`, and that the broker runs"
        cause = getattr(error, "strerror", None) or error
        raise BrokerError(f"{broker.place} cannot be reached: {cause}. Check {fix}") from error
    client.loop_start()
    try:
        try:
            reason = answers.get(timeout=WAIT_S)
        except Empty:
            reason = None
        if reason is None:
            raise BrokerError(f"{broker.place} does not answer as a broker. Check `port` and `tls`")
        if reason.is_failure:
            raise BrokerError(f"{broker.place} refused the login ({reason}). Check `username` and the password")
        yield client
    finally:
        client.disconnect()
        client.loop_stop()


def echoes(client: Client, topic: str, payload: str, wait_s: float) -> bool:
    """Whether a message comes back from the broker."""
    heard = Event()
    client.on_message = lambda _client, _data, message: heard.set() if message.payload == payload.encode() else None
    client.subscribe(topic)
    client.publish(topic, payload)
    return heard.wait(wait_s)
