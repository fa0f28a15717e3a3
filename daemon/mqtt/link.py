"""The daemon's lasting link to the broker, over one connection after another. No call here waits for the network."""

import hashlib
import json
import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
from paho.mqtt.client import MQTTMessage

from ...drivers.broker import BrokerSettings
from ...drivers.broker_client import MAX_RETRY_S
from ...drivers.errors import ConfigError
from ..config import Config
from .connection import Callback, Connection
from .topics import OFFLINE, ONLINE, Topics

log = logging.getLogger(__name__)

CONNECTED = "connected"
GOODBYE_S = 3.0
HANG_UPS = 2  # in a row on the discovery message, before it counts as too large
HANG_UP_S = 10.0  # a broker that is merely frozen takes longer to be noticed

Listener = Callable[[bytes, bool], object]  # the payload, and whether it was retained


def client_id(config: Config) -> str:
    """The same at each start, so that the broker ends a connection that a power cut left, and sends its will first."""
    machine = b""
    with suppress(OSError):
        machine = Path("/etc/machine-id").read_bytes()
    install = repr((machine, socket.gethostname(), str(config.data_dir.resolve()), config.name))
    return f"pondpower-{hashlib.sha256(install.encode()).hexdigest()[:12]}"


def too_large(size_bytes: int) -> str:
    return (
        f"refuses a message of {size_bytes:,} bytes. Raise its limit, which in Mosquitto is `max_packet_size` or "
        "`message_size_limit`, and restart it"
    )


class Link:
    """Set `listeners` and `on_ready`, then `start`. They are called on the link's own thread."""

    def __init__(self, settings: BrokerSettings, topics: Topics, client_id: str) -> None:
        self.topics = topics
        self.listeners: dict[str, Listener] = {topics.birth: self._on_birth, topics.availability: self._on_availability}
        self.on_ready: Callback = lambda: None
        self.ready, self.health = False, "connecting"
        self.connections = 0  # how many have become ready
        self.back_s: float | None = None  # when the broker came back, if it has ever been away
        self._address = settings.place
        self._new_connection = partial(Connection, settings, client_id, topics.availability)
        self._connection = self._new_connection()  # here, so that bad settings stop the start
        self._retained = {topics.availability: ONLINE}
        self._unsent: set[str] = set()  # topics whose newest value is held back
        self._announced_s: float | None = None  # when discovery was sent, until it is acknowledged
        self._hang_ups = 0
        self._complaint: str | None = None
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._work, name="link", daemon=True)

    @property
    def stalled(self) -> bool:
        return self._connection.stalled

    def start(self) -> None:
        self._thread.start()

    def retain(self, topic: str, message: object) -> None:
        """Set a retained value. While the broker is away or frozen only the newest is held, so nothing old is sent."""
        payload = _payload(message)
        with self._lock:
            if self._retained.get(topic) != payload:
                self._retained[topic] = payload
                self._unsent.add(topic)
            self._send_retained()

    def send(self, topic: str, message: object) -> None:
        """Send something that is worthless later."""
        if self.ready:
            self._connection.send(topic, _payload(message))

    def deliver(self, topic: str, message: object, connection: int, on_ack: Callback) -> None:
        """Send on that `connection` or not at all, so that a caller who starts again on the next keeps its order."""
        with self._lock:
            if self.ready and connection == self.connections:
                self._connection.deliver(topic, _payload(message), False, partial(self._on_ack, topic, on_ack))

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            was_ready, self.ready, self.health = self.ready, False, "closed"
            if was_ready:  # if this is not acknowledged, the dropped connection sends the will
                self._connection.deliver(self.topics.availability, OFFLINE, True, self._connection.disconnect)
        if was_ready:
            self._thread.join(GOODBYE_S)

    def _work(self) -> None:
        pause_s = 1.0
        while True:
            try:
                self._connection = self._new_connection()
                why = self._connection.serve(list(self.listeners), self._on_ready, self._on_message)
            except ConfigError as error:  # such as a `ca_file` that is being renewed
                why = str(error)
            pause_s = 1.0 if self.ready else min(2 * pause_s, MAX_RETRY_S)
            self._on_end(why)
            if self._closed.wait(pause_s):
                return

    def _on_ready(self) -> None:
        with self._lock:
            if self._closed.is_set():
                return
            if self._complaint:
                self.back_s = time.monotonic()
            self.connections += 1
            self.ready, self.health, self._complaint = True, CONNECTED, None
            if self._hang_ups >= HANG_UPS:
                size_bytes = len(self._retained[self.topics.discovery])
                self.health += f", but not announced to Home Assistant: it {too_large(size_bytes)}"
            self._send_retained(*self._retained)
        log.log(
            logging.INFO if self.health == CONNECTED else logging.WARNING, "Broker %s: %s", self._address, self.health
        )
        self.on_ready()

    def _on_end(self, why: str) -> None:
        with self._lock:
            if self.ready:
                hung_up = self._announced_s is not None and time.monotonic() < self._announced_s + HANG_UP_S
                self._hang_ups, self._announced_s = self._hang_ups + 1 if hung_up else 0, None
            self.ready = False
            if self._closed.is_set() or why == self._complaint:
                return
            self.health = self._complaint = why
        log.warning("Broker %s: %s. Flips wait, and it is tried again", self._address, why)

    def _send_retained(self, *topics: str) -> None:
        """These, and any that were held back."""
        with self._lock:
            self._unsent.update(topics)
            if not self.ready or self.stalled:
                return
            if self._hang_ups >= HANG_UPS:
                self._unsent.discard(self.topics.discovery)
            for topic in (topic for topic in self.topics.retained if topic in self._unsent):  # `online` last
                if topic == self.topics.discovery:
                    self._announced_s = time.monotonic()
                self._connection.deliver(topic, self._retained[topic], True, partial(self._on_ack, topic))
            self._unsent.clear()

    def _on_ack(self, topic: str, then: Callback = lambda: None) -> None:
        if topic == self.topics.discovery:
            self._announced_s, self._hang_ups = None, 0
        self._send_retained()
        then()

    def _on_message(self, message: MQTTMessage) -> None:
        if listener := self.listeners.get(message.topic):
            listener(bytes(message.payload), message.retain)

    def _on_birth(self, payload: bytes, retained: bool) -> None:
        if payload == ONLINE.encode() and not retained:
            self._send_retained(*self._retained.copy())

    def _on_availability(self, payload: bytes, retained: bool) -> None:
        """The will of an earlier connection can still come late, as after a change of the Pi's name."""
        if payload == OFFLINE.encode() and not retained:
            self._send_retained(self.topics.availability)


def _payload(message: object) -> str:
    return message if isinstance(message, str) else json.dumps(msgspec.to_builtins(message))
