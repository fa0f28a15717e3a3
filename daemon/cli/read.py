"""`pondpower read`: the sensor's readings, with no model and no store."""

from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...drivers.errors import SensorError
from .options import config_option, read_config

if TYPE_CHECKING:
    from ...drivers.reading import Reading
    from ...drivers.sampler import Sampler


@click.command()
@config_option
@click.option("--count", type=click.IntRange(min=1), metavar="N", help="Stop after N readings, not at Ctrl-C.")
def read(config_path: Path, count: int | None) -> None:
    """Print the sensor's readings as CSV.

    Volts and amps are calibrated as in the config, and current is positive while charging.
    """
    from ...drivers.sampler import Sampler

    config = read_config(config_path)
    with closing(Sampler(config.sensor, quiet=True)) as sampler:
        for number, reading in enumerate(islice(readings(sampler), count)):
            if number == 0:
                click.echo("timestamp,voltage,current")
            timestamp = datetime.fromtimestamp(reading.time_s).astimezone().isoformat(timespec="milliseconds")
            click.echo(f"{timestamp},{reading.voltage:.3f},{reading.current:.3f}")
        if sampler.dropped:
            click.echo(f"Bad frames dropped: {sampler.dropped}", err=True)


def readings(sampler: "Sampler") -> Iterator["Reading"]:
    """Unlike the daemon, give up on a sensor that will not open or has gone silent."""
    while not sampler.finished:
        arrived = sampler.read()
        yield from arrived
        if not arrived and (sampler.silent or (sampler.failures > 1 and not sampler.last)):
            raise SensorError(sampler.problem or f"the sensor sent nothing for {sampler.silence_s:.0f} s")
