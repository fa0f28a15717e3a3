"""Readings for a person who is watching: from the sensor itself, or from the daemon that has it."""

import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from threading import Event

from ...drivers.errors import SensorError
from ...drivers.reading import Reading
from ...drivers.sampler import Sampler
from ..control import ask_daemon

ASK_EVERY_S = 0.2


def readings(sampler: Sampler, stop: Event | None = None) -> Iterator[Reading]:
    """Unlike the daemon, give up on a sensor that will not open or has gone silent."""
    while not (sampler.finished or (stop and stop.is_set())):
        arrived = sampler.read()
        yield from arrived
        if not arrived and (sampler.silent or (sampler.failures > 1 and not sampler.last)):
            fix = "Check its power and its link; if it is only slow, set `silent_after_s`"
            raise SensorError(sampler.problem or f"the sensor sent nothing for {sampler.silence_s:.0f} s. {fix}")


def daemon_readings(data_dir: Path) -> Iterator[Reading]:
    """The same, from the daemon that has the sensor."""
    shown = None
    while status := ask_daemon(data_dir):
        if status.timestamp is None or status.voltage is None or status.current is None:
            if not status.sensor.startswith("waiting"):
                raise SensorError(status.sensor)
        elif status.timestamp != shown:
            shown = status.timestamp
            yield Reading(datetime.fromisoformat(shown).timestamp(), status.voltage, status.current)
        time.sleep(ASK_EVERY_S)
    raise SensorError("the daemon has stopped")
