"""Takes a device off the broker, and so out of Home Assistant."""

from ...drivers.broker import BrokerSettings
from ...drivers.errors import BrokerError
from .probe import WAIT_S, logged_in
from .topics import Topics


def forget_device(broker: BrokerSettings, topics: Topics) -> None:
    with logged_in(broker) as client:
        for topic in topics.retained:
            cleared = client.publish(topic, b"", qos=1, retain=True)
            if not cleared.rc:
                cleared.wait_for_publish(WAIT_S)
            if cleared.rc or not cleared.is_published():
                raise BrokerError(f"{broker.place} stopped answering")
