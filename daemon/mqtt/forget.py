"""Takes a device off the broker, and so out of Home Assistant."""

import queue

from ...drivers.broker import BrokerSettings
from ...drivers.errors import PondpowerError
from .topics import Topics

WAIT_S = 10


def forget_device(settings: BrokerSettings, topics: Topics) -> None:
    where = "the broker at {}:{}".format(*settings.address)
    answers: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    client = settings.client()
    client.on_connect = lambda _client, _data, _flags, reason, _: answers.put(
        f"refused the login: {reason}" if reason.is_failure else None
    )
    client.on_connect_fail = lambda *_: answers.put("cannot be reached")
    client.on_publish = lambda *_: answers.put(None)
    client.loop_start()
    try:
        for topic in (None, *topics.retained):
            if topic:
                client.publish(topic, b"", qos=1, retain=True)
            if trouble := answers.get(timeout=WAIT_S):
                raise PondpowerError(f"{where} {trouble}")
    except queue.Empty as error:
        raise PondpowerError(f"{where} does not answer") from error
    finally:
        client.disconnect()
