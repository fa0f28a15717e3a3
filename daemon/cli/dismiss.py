"""`pondpower dismiss`: the pump has not stopped, or the owner knows that it has."""

from pathlib import Path

import click

from ..control import dismiss_stop
from .options import config_option, read_config


@click.command()
@config_option
def dismiss(config_path: Path) -> None:
    """Dismiss the warning that the pump may be stopped.

    It is not raised again until the pump has been seen to run. Without a smart plug as the truth topic, a pump that
    stops while on the grid cannot be seen.
    """
    click.echo(dismiss_stop(read_config(config_path).data_dir))
