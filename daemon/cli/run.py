"""`pondpower run`: the daemon."""

from contextlib import suppress
from pathlib import Path

import click

from ...drivers.errors import PondpowerError
from ..loop.service import Service
from ..web.token import read_token
from .options import config_option, read_config


@click.command()
@config_option
def run(config_path: Path) -> None:
    """Run the daemon: sample, decide, log and publish.

    It stops on SIGTERM or Ctrl-C, or at the end of a replayed file.
    """
    config = read_config(config_path)
    with suppress(PondpowerError):  # the page reports it; sampling needs no token
        read_token(config.data_dir)
    Service(config, config_path.absolute()).run()
