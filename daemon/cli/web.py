"""`pondpower web`: the page."""

from pathlib import Path

import click

from ..web.server import serve
from .options import config_option, read_config


@click.command()
@config_option
def web(config_path: Path) -> None:
    """Serve the page, the log downloads and /metrics.

    It runs beside `run`, and shows the stored history without it.
    """
    config = read_config(config_path)
    serve(config, config_path.absolute())
