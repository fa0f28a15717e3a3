"""`pondpower retrain`: settle the history, train on it, and promote the result if it earns it."""

import os
from contextlib import suppress
from pathlib import Path

import click

from ..datadir import is_held, job_folder
from ..learning import job, registry
from .options import config_option, read_config
from .progress import progress_bar


@click.command()
@click.option("--automatic", is_flag=True, help="Do what the daemon does by itself: train only if that is due.")
@config_option
def retrain(automatic: bool, config_path: Path) -> None:
    """Bring hindsight up to date, train, and use the result if it is clearly better.

    The daemon does this by itself, and it needs no labels. The new model and the one in use are compared on days that
    neither has seen. The daemon needs no restart.
    """
    os.nice(19)
    with suppress(OSError):  # if memory runs out, this goes and the daemon stays
        Path("/proc/self/oom_score_adj").write_text("900")
    config = read_config(config_path)
    if automatic:
        outcome = job.learn_by_itself(config)
    else:
        if is_held(job_folder(config.data_dir, registry.JOB)) and not registry.busy(config.data_dir):
            click.echo("Waiting for the daemon's own learning to finish", err=True)
        with progress_bar("Training") as progress:
            outcome = job.retrain(config, progress)
    if outcome:
        click.echo(outcome.reason)
