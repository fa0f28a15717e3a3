"""`pondpower forget`: leave the broker."""

from pathlib import Path

import click

from ...drivers.errors import ConfigError, PondpowerError
from ..control import ask_daemon
from ..mqtt.forget import forget_device
from ..mqtt.topics import Topics
from .options import config_option, read_config


@click.command()
@config_option
def forget(config_path: Path) -> None:
    """Remove this device from the broker and Home Assistant.

    The stored data stays. Stop the daemon first, or it announces itself again.
    """
    config = read_config(config_path)
    if not config.mqtt:
        raise ConfigError(f"{config_path} has no [mqtt] table")
    if ask_daemon(config.data_dir):
        raise PondpowerError("the daemon is running. Stop it first: sudo systemctl stop pondpower")
    forget_device(config.mqtt, Topics.of(config))
    click.echo(f"Removed {config.name}", err=True)
