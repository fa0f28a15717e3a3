"""`pondpower read`: the sensor's readings, with no model and no store."""

import time
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from itertools import islice
from pathlib import Path
from threading import Event

import click

from ...drivers.errors import SensorError
from ...drivers.reading import Reading
from ...drivers.sampler import Sampler
from ..control import ask_daemon
from ..times import iso
from .options import config_option, read_config

ASK_EVERY_S = 0.2


@click.command()
@config_option
@click.option("--count", type=click.IntRange(min=1), metavar="N", help="Stop after N readings, not at Ctrl-C.")
def read(config_path: Path, count: int | None) -> None:
    """Print the sensor's readings as CSV.

    Volts and amps are calibrated as in the config, and current is positive while charging. While the daemon runs,
    the readings come from it, five a second at most.
    """
    config = read_config(config_path)
    with closing(Sampler(config.sensor, quiet=True)) as sampler:
        source = daemon_readings(config.data_dir) if ask_daemon(config.data_dir) else readings(sampler)
        for number, reading in enumerate(islice(source, count)):
            if number == 0:
                click.echo("timestamp,voltage,current")
            click.echo(f"{iso(reading.time_s)},{reading.voltage:.3f},{reading.current:.3f}")
        if sampler.dropped:
            click.echo(f"Bad frames dropped: {sampler.dropped}. The last: {sampler.last_drop}", err=True)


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
        if status["timestamp"] is None and not status["sensor"].startswith("waiting"):
            raise SensorError(status["sensor"])
        if status["timestamp"] not in (None, shown):
            shown = status["timestamp"]
            yield Reading(datetime.fromisoformat(shown).timestamp(), status["voltage"], status["current"])
        time.sleep(ASK_EVERY_S)
    raise SensorError("the daemon has stopped")
