"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ..config import Config

DEFAULT_CONFIG = Path("/etc/pondpower/config.toml")

config_option = click.option(
    "--config",
    "config_path",
    type=click.Path(path_type=Path),
    default=DEFAULT_CONFIG,
    envvar="PONDPOWER_CONFIG",
    metavar="FILE",
    help="The config file.",
)


def read_config(path: Path) -> "Config":
    from ..config import load_config

    return load_config(path)
