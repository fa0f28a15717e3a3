"""`pondpower retrain`: train on the store, and promote the result if it earns it."""

import os
from pathlib import Path

import click

from ..learning import promotion
from .options import config_option, read_config
from .progress import progress_bar


@click.command()
@config_option
def retrain(config_path: Path) -> None:
    """Train on your labels, and use the result if it is no worse.

    The new model and the one in use are compared on labels that neither has seen. The daemon needs no restart.
    """
    os.nice(19)
    config = read_config(config_path)
    with progress_bar("Training") as progress:
        outcome = promotion.retrain(config, progress)
    click.echo(outcome.reason)
