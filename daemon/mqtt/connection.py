"""One connection to the broker, from the login to its end.

Each has a paho client of its own. One that reconnected would first replay every state that was not acknowledged.
"""

import logging
import socket
import ssl
import threading
import time
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from ...drivers.broker import BrokerSettings
from ...drivers.broker_client import KEEPALIVE_S, make_client
from .topics import OFFLINE

log = logging.getLogger(__name__)

REFUSED_LOGIN = ("Bad user name or password", "Not authorized")
STALLED_S = 1.0
IGNORED_S = 3 * KEEPALIVE_S  # a broker that is still connected by then is alive, and has dropped that message

Callback = Callable[[], object]


class Connection:
    """paho's thread only queues what happens. `serve` acts on it, so its callbacks may take locks and publish."""

    def __init__(self, settings: BrokerSettings, client_id: str, will_topic: str) -> None:
        self.logged_in = False
        self._ended: str | None = None
        self._events: SimpleQueue[Callback] = SimpleQueue()
        self._unacknowledged: dict[int, tuple[float, Callback]] = {}
        self._numbering = threading.Lock()  # an acknowledgement can come before `publish` has returned its number
        self._client = make_client(settings, client_id, reconnects=False)
        self._client.will_set(will_topic, OFFLINE, qos=1, retain=True)
        self._client.on_socket_open = _send_at_once

    @property
    def stalled(self) -> bool:
        """The broker is not answering, so whatever is sent now will be old when it arrives."""
        waits_s = (time.monotonic() - sent_s for sent_s, _ in self._unacknowledged.copy().values())
        return any(STALLED_S < wait_s < IGNORED_S for wait_s in waits_s)

    def serve(self, topics: list[str], on_ready: Callback, on_message: Callable[[MQTTMessage], object]) -> str:
        """Connect, subscribe, and run the callbacks until the connection ends. Returns why it did."""
        client, later = self._client, self._events.put
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._on_connect(reason, topics)
        client.on_subscribe = lambda *_: later(on_ready)
        client.on_message = lambda _client, _data, message: later(partial(on_message, message))
        client.on_publish = lambda _client, _data, number, *_: later(partial(self._acknowledge, number))
        client.on_disconnect = lambda *_: later(self._end)
        try:
            client.reconnect()
        except ssl.SSLCertVerificationError as error:
            return f"certificate not trusted: {error.verify_message}"
        except (OSError, ValueError) as error:
            return f"unreachable: {getattr(error, 'strerror', None) or error}"
        client.loop_start()
        while not self._ended:
            try:
                self._events.get()()
            except Exception:  # one bad command must not silence the daemon
                log.exception("A message from the broker could not be handled")
        client.loop_stop()
        return self._ended

    def send(self, topic: str, payload: str) -> None:
        self._client.publish(topic, payload)

    def deliver(self, topic: str, payload: str, retain: bool, on_ack: Callback) -> None:
        with self._numbering:
            number = self._client.publish(topic, payload, qos=1, retain=retain).mid
            self._unacknowledged[number] = time.monotonic(), on_ack

    def disconnect(self) -> None:
        """Cleanly, so that the broker sends no will."""
        self._client.disconnect()

    def _on_connect(self, reason: ReasonCode, topics: list[str]) -> None:
        self.logged_in = not reason.is_failure
        if self.logged_in:
            self._client.subscribe([(topic, 1) for topic in topics])
        elif str(reason) in REFUSED_LOGIN:
            self._events.put(partial(self._end, "login refused: check `username` and `password_file`"))
        else:
            self._events.put(partial(self._end, f"connection refused: {reason}"))

    def _acknowledge(self, number: int) -> None:
        with self._numbering:
            waiting = self._unacknowledged.pop(number, None)
        if waiting:
            waiting[1]()

    def _end(self, why: str | None = None) -> None:
        self._ended = why or (
            "connection lost" if self.logged_in else "no answer, or it hung up: check `port` and `tls`"
        )


def _send_at_once(_client: Client, _data: Any, sock: Any) -> None:
    """A flip is three small messages, and TCP would hold the later ones back for the broker's acknowledgement."""
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
