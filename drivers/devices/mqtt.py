"""Volts and amps that another device already publishes: ESPHome, Tasmota, a BMS bridge."""

import math
import time
from collections.abc import Sequence
from queue import Empty, Full, Queue
from typing import Annotated, Any, NamedTuple

from msgspec import Meta
from paho.mqtt.client import Client, MQTTMessage

from ..broker import BrokerSettings, Topic
from ..broker_client import make_client
from ..errors import ConfigError, SensorError
from ..payload import json_number, plain_number
from ..sensor import Dropped, Frame, Measured, Sensor, SensorSettings

MAX_PAYLOAD_BYTES = 16 * 1024
MAX_WAITING_MESSAGES = 256
VOLTAGE_FRESH_S = 120.0
PAIR_S = 0.5  # a voltage and a current this close together are one measurement


class Settings(SensorSettings, kw_only=True, frozen=True):
    voltage_topic: Topic
    current_topic: Topic
    voltage_key: str | None = None  # for JSON; without it, a plain number
    current_key: str | None = None
    voltage_fresh_s: Annotated[float, Meta(gt=0)] = VOLTAGE_FRESH_S  # raised for a voltage sent only on a change
    broker: BrokerSettings | None = None  # by default the one in [mqtt]

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.voltage_topic, self.voltage_key) == (self.current_topic, self.current_key):
            raise ValueError("one topic for both values needs a different `voltage_key` and `current_key`")

    def open(self) -> Sensor:
        if not self.broker:
            raise ConfigError("the sensor has no broker")
        return Subscription(self, self.broker)


class Message(NamedTuple):
    time_s: float
    topic: str
    payload: bytes
    retained: bool = False


class Pairing:
    """Each current makes one sample, with the voltage that came with it or else the last fresh one."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._voltage, self._voltage_s, self._voltage_used = 0.0, -math.inf, True
        self._waiting: tuple[float, float] | None = None  # a current and its time

    def feed(self, message: Message) -> list[Frame]:
        settings = self._settings
        if message.retained and not self._may_be_old(message.topic):
            return [Dropped(f"{message.topic}: a retained value, which may be of any age")]
        frames = []
        try:
            if message.topic == settings.voltage_topic:
                self._voltage_s = -math.inf  # "unavailable" must not leave the old voltage standing
                self._voltage = _number(message.payload, settings.voltage_key)
                self._voltage_s, self._voltage_used = message.time_s, False
            if message.topic == settings.current_topic and not message.retained:
                frames += self.flush()
                self._waiting = _number(message.payload, settings.current_key), message.time_s
        except ValueError as error:
            return [*frames, Dropped(f"{message.topic}: {error}")]
        if not self._voltage_used and message.time_s - self._voltage_s <= PAIR_S:
            frames += self.flush()
        return frames

    def flush(self) -> list[Frame]:
        """Stop waiting for the voltage that goes with the last current."""
        if not self._waiting:
            return []
        (current, current_s), self._waiting, self._voltage_used = self._waiting, None, True
        if current_s - self._voltage_s > self._settings.voltage_fresh_s:
            fix = "If it is sent only on a change, retain it and set `voltage_fresh_s = 86400`"
            return [Dropped(f"a current, but no fresh voltage on {self._settings.voltage_topic}. {fix}")]
        return [Measured(self._voltage, current)]

    def _may_be_old(self, topic: str) -> bool:
        """Where a voltage is sent only on a change, the retained one is the present one."""
        return topic == self._settings.voltage_topic and self._settings.voltage_fresh_s > VOLTAGE_FRESH_S


def _number(payload: bytes, key: str | None) -> float:
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise ValueError(f"a message of over {MAX_PAYLOAD_BYTES // 1024} KiB")
    return json_number(payload, key) if key else plain_number(payload)


class Subscription:
    """A clean session at QoS 0, so that the broker keeps no backlog to pass off as fresh."""

    def __init__(self, settings: Settings, broker: BrokerSettings) -> None:
        self._topics = sorted({settings.voltage_topic, settings.current_topic})
        self._where = f"the broker at {broker.place}"
        self._pairing = Pairing(settings)
        self._inbox: Queue[Message | SensorError] = Queue(MAX_WAITING_MESSAGES)
        self._shed = self._shed_reported = 0  # each is written by one thread only
        self._client = make_client(broker)
        self._client.on_connect = self._on_connect
        self._client.on_connect_fail = lambda *_: self._put(SensorError(f"cannot connect to {self._where}"))
        self._client.on_subscribe = self._on_subscribe
        self._client.on_message = self._on_message
        self._client.loop_start()

    def read(self) -> Sequence[Frame]:
        frames = self._next_frames()
        if shed := self._shed - self._shed_reported:
            self._shed_reported += shed
            frames.append(Dropped("messages came faster than they could be read. Send about one a second", shed))
        return frames

    def close(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def _next_frames(self) -> list[Frame]:
        try:
            item = self._inbox.get(timeout=PAIR_S)
        except Empty:
            return self._pairing.flush()
        if isinstance(item, SensorError):
            raise item
        return self._pairing.feed(item)

    def _on_connect(self, client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            self._put(SensorError(f"{self._where} refused the login: {reason}"))
        else:
            client.subscribe([(topic, 0) for topic in self._topics])

    def _on_subscribe(self, _client: Client, _data: Any, _id: int, reasons: Any, _properties: Any) -> None:
        if any(reason.is_failure for reason in reasons):
            self._put(SensorError(f"{self._where} does not let this user read {' and '.join(self._topics)}"))

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        payload = bytes(message.payload[: MAX_PAYLOAD_BYTES + 1])
        self._put(Message(time.monotonic(), message.topic, payload, message.retain))

    def _put(self, item: Message | SensorError) -> None:
        try:
            self._inbox.put_nowait(item)
        except Full:
            self._shed += 1
