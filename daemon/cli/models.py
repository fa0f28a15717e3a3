"""`pondpower models` and `rollback`: which model is in use."""

import time
from pathlib import Path

import click

from ...models.modelfile import load_model, shipped_model
from ..config import load_config
from ..learning import model_history, registry
from ..privileges import become_owner
from ..store.units import just_after
from ..times import at_on, short_day
from .options import config_option, read_config


@click.command()
@click.option("--use", "file", type=click.Path(path_type=Path), help="Put a model from `train` in use, untested.")
@config_option
def models(file: Path | None, config_path: Path) -> None:
    """List the model in use and the ones before it."""
    config = load_config(config_path)
    chosen = load_model(file) if file else None
    become_owner(config)
    if chosen and file:
        chosen.require(config.sensor.measures, file)
        with registry.changing(config.data_dir) as held:
            first_s, last_s = (chosen.info.get(f"{end}_label_s", 0) for end in ("first", "last"))
            seen = [(first_s, just_after(last_s))]
            if registry.in_use(config.data_dir)[0].id != chosen.id:
                registry.promote(config.data_dir, held, chosen, f"Taken from {file.name}", seen)
                held.chosen_s = time.time()
    promoted = model_history.read_history(config.data_dir).promoted
    model, problem = registry.in_use(config.data_dir)
    if problem := problem or registry.mismatch(config.data_dir, model, config.sensor.measures):
        click.echo(f"Problem: {problem}", err=True)
    # "Now using" was true when the reason was written, and may not be today.
    rows = [(entry.id, f"{at_on(entry.time_s)}  {entry.reason.replace('Now using', 'Chose', 1)}") for entry in promoted]
    mark = "*"
    for model_id, about in [*reversed(rows), (shipped_model().id, "Shipped with pondpower")]:
        click.echo(f"{mark if model_id == model.id else ' '} {model_id}  {about}")
        mark = " " if model_id == model.id else mark
    _say_if_paused(config.data_dir)


@click.command()
@click.option("--undo", is_flag=True, help="Bring back the model that was rolled back last.")
@config_option
def rollback(undo: bool, config_path: Path) -> None:
    """Go back to the model before the one in use."""
    config = read_config(config_path)
    data_dir = config.data_dir
    click.echo(registry.undo_rollback(data_dir) if undo else registry.roll_back(data_dir))
    if problem := registry.mismatch(data_dir, registry.in_use(data_dir)[0], config.sensor.measures):
        click.echo(f"Problem: {problem}", err=True)
    _say_if_paused(data_dir)


def _say_if_paused(data_dir: Path) -> None:
    if until_s := model_history.read_history(data_dir).paused_until_s(time.time()):
        click.echo(f"You chose this model, so automatic retraining waits until {short_day(until_s)}", err=True)
