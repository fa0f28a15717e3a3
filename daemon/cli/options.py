"""Options that several commands share."""

from pathlib import Path

import click

from ..config import DEFAULT_CONFIG, Config, load_config
from ..privileges import become_owner

FILE = click.Path(path_type=Path, dir_okay=False)

config_option = click.option(
    "--config",
    "config_path",
    type=click.Path(path_type=Path),
    default=DEFAULT_CONFIG,
    envvar="PONDPOWER_CONFIG",
    metavar="FILE",
    help="The config file.",
)


def read_config(path: Path) -> Config:
    """For a command that has no file of the caller's to open before it becomes the owner of `data_dir`."""
    config = load_config(path)
    become_owner(config)
    return config
