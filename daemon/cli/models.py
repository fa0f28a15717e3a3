"""`pondpower models` and `rollback`: which model is in use."""

from pathlib import Path

import click

from ...models.modelfile import load_model, shipped_model
from ..config import load_config
from ..learning import registry
from ..privileges import become_owner
from ..store.units import just_after
from ..times import spoken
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
    model, problem = registry.in_use(config.data_dir)
    if problem := problem or registry.mismatch(model, config.sensor.measures):
        click.echo(f"Problem: {problem}", err=True)
    rows = [
        (entry.id, f"{spoken(entry.time_s)}  {entry.reason}") for entry in registry.history(config.data_dir).promoted
    ]
    mark = "*"
    for model_id, about in [*reversed(rows), (shipped_model().id, "Shipped with pondpower")]:
        click.echo(f"{mark if model_id == model.id else ' '} {model_id}  {about}")
        mark = " " if model_id == model.id else mark


@click.command()
@config_option
def rollback(config_path: Path) -> None:
    """Go back to the model before the one in use."""
    data_dir = read_config(config_path).data_dir
    click.echo(registry.roll_back(data_dir))
