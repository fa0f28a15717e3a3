"""The connection to the broker. No call here waits for the network."""

import json
import logging
import os
import socket
import ssl
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from ...drivers.broker import BrokerSettings
from ...drivers.broker_client import make_client
from .topics import OFFLINE, ONLINE, Topics

log = logging.getLogger(__name__)

CONNECTED = "connected"
REFUSED_LOGIN = ("Bad user name or password", "Not authorized")
GOODBYE_S = 3.0

Listener = Callable[[bytes, bool], object]  # the payload, and whether it was retained


def _send_at_once(_client: Client, _data: Any, line: Any) -> None:
    """A flip is three small messages, and TCP would hold the later ones back for the broker's acknowledgement."""
    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _payload(message: object) -> str:
    return message if isinstance(message, str) else json.dumps(msgspec.to_builtins(message))


class Link:
    """Set `listeners`, `on_ready` and `on_ack`, then `start`. They are called on the network thread."""

    def __init__(self, settings: BrokerSettings, topics: Topics) -> None:
        self.topics = topics
        self.listeners: dict[str, Listener] = {topics.birth: self._on_birth}
        self.on_ready: Callable[[], object] = lambda: None
        self.on_ack: Callable[[int], object] = lambda _: None
        self.health = "connecting"
        self.back_s: float | None = None  # when the broker came back, if it has ever been away
        self._address = settings.place
        self._retained = {topics.availability: ONLINE}
        self._lock = threading.Lock()
        self._complaint: str | None = None
        # One id for the life of the process: a reconnect then ends the dead connection, and its will, first.
        self._client = client = make_client(settings, f"pondpower-{os.urandom(6).hex()}")
        client.will_set(topics.availability, OFFLINE, qos=1, retain=True)
        client.on_socket_open = _send_at_once
        client.on_connect = self._on_connect
        client.on_connect_fail = self._on_connect_fail
        client.on_disconnect = self._on_disconnect
        client.on_subscribe = self._on_subscribe
        client.on_message = self._on_message
        client.on_publish = lambda _client, _data, mid, *_: self.on_ack(mid)

    @property
    def ready(self) -> bool:
        return self.health == CONNECTED

    def start(self) -> None:
        self._client.loop_start()

    def retain(self, topic: str, message: object) -> None:
        """Set a retained value. While the broker is away only the newest is held, so nothing stale queues up."""
        payload = _payload(message)
        with self._lock:
            changed = self._retained.get(topic) != payload
            self._retained[topic] = payload
            if changed and self.ready:
                self._client.publish(topic, payload, qos=1, retain=True)

    def send(self, topic: str, message: object) -> None:
        """Send something that is worthless later."""
        if self.ready:
            self._client.publish(topic, _payload(message))

    def deliver(self, topic: str, message: object) -> int:
        """Send until acknowledged, across reconnects. `on_ack` gets the number returned."""
        return self._client.publish(topic, _payload(message), qos=1).mid

    def close(self) -> None:
        with self._lock:
            was_ready, self.health = self.ready, "closed"
        if was_ready:
            with suppress(RuntimeError, ValueError):
                goodbye = self._client.publish(self.topics.availability, OFFLINE, qos=1, retain=True)
                goodbye.wait_for_publish(GOODBYE_S)
                if goodbye.is_published():  # otherwise the dropped connection sends the will
                    self._client.disconnect()
                    self._client.loop_stop()

    def _resend(self) -> None:
        for topic, payload in reversed(self._retained.items()):  # `online` last
            self._client.publish(topic, payload, qos=1, retain=True)

    def _on_connect(self, client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if not reason.is_failure:
            client.subscribe([(topic, 1) for topic in self.listeners])
        elif str(reason) in REFUSED_LOGIN:
            self._complain("login refused: check `username` and `password_file`")
        else:
            self._complain(f"connection refused: {reason}")

    def _on_subscribe(self, *_: Any) -> None:
        """paho replays what was unacknowledged after `on_connect`. Only by now is fresh state sure to come last."""
        with self._lock:
            if self.health == "closed":
                return
            if self._complaint:
                self.back_s = time.monotonic()
            self.health, self._complaint = CONNECTED, None
            self._resend()
        log.info("Broker %s: connected", self._address)
        self.on_ready()

    def _on_connect_fail(self, *_: Any) -> None:
        error = sys.exception()  # paho calls this from its `except`, and passes no cause
        if isinstance(error, ssl.SSLCertVerificationError):
            self._complain(f"certificate not trusted: {error.verify_message}")
        else:
            self._complain(f"unreachable: {getattr(error, 'strerror', None) or error}")

    def _on_disconnect(self, *_: Any) -> None:
        if self.ready:
            self._complain("connection lost")
        elif not self._complaint:
            self._complain("no answer, or it hung up: check `port` and `tls`")

    def _complain(self, complaint: str) -> None:
        if self.health != "closed" and complaint != self._complaint:
            self.health = self._complaint = complaint
            log.warning("Broker %s: %s. Flips wait, and it is tried again", self._address, complaint)

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        if listener := self.listeners.get(message.topic):
            listener(bytes(message.payload), message.retain)

    def _on_birth(self, payload: bytes, retained: bool) -> None:
        with self._lock:
            if payload == ONLINE.encode() and not retained and self.ready:
                self._resend()
