"""`pondpower read`: the sensor's readings, with no model and no store."""

from contextlib import closing
from itertools import islice
from pathlib import Path

import click

from ...drivers.sampler import Sampler
from ..control import ask_daemon
from ..setup.readings import daemon_readings, readings
from ..times import iso
from .options import config_option, read_config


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
