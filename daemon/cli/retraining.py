"""`retrain`, `models` and `rollback`."""

import os
from pathlib import Path

import click

from ..times import spoken
from .options import become_owner, config_option, read_config


@click.command()
@config_option
def retrain(config_path: Path) -> None:
    """Train on your labels, and use the result if it is no worse.

    The new model and the one in use are compared on labels that neither has seen. The daemon needs no restart.
    """
    os.nice(19)
    from tqdm import tqdm

    from ..retrain import contest

    config = read_config(config_path)
    with tqdm(total=1.0, desc="Training", bar_format="{l_bar}{bar}| {elapsed}", disable=None, leave=False) as bar:
        outcome = contest.retrain(config, lambda share: bar.update(share - bar.n))
    click.echo(outcome.reason)


@click.command()
@click.option("--use", "file", type=click.Path(path_type=Path), help="Put a model from `train` in use, untested.")
@config_option
def models(file: Path | None, config_path: Path) -> None:
    """List the model in use and the ones before it."""
    from ...models.modelfile import load_model, shipped_model
    from ..store import shelf
    from ..store.live import catch_up

    config = read_config(config_path, stay_root=True)
    chosen = load_model(file) if file else None
    become_owner(config)
    if chosen and file:
        chosen.require(config.sensor.measures, file)
        with shelf.changing(config.data_dir) as held:
            first_s, last_s = (chosen.info.get(f"{end}_label_s", 0) for end in ("first", "last"))
            seen_ms = [(round(first_s * 1000), round(last_s * 1000) + 1)]
            if shelf.in_use(config.data_dir)[0].id != chosen.id:
                shelf.promote(config.data_dir, held, chosen, f"Taken from {file.name}", seen_ms)
        catch_up(config.data_dir)
    model, problem = shelf.in_use(config.data_dir)
    if problem := problem or shelf.mismatch(model, config.sensor.measures):
        click.echo(f"Problem: {problem}", err=True)
    rows = [(entry.id, f"{spoken(entry.time_s)}  {entry.reason}") for entry in shelf.history(config.data_dir).promoted]
    mark = "*"
    for model_id, about in [*reversed(rows), (shipped_model().id, "Shipped with pondpower")]:
        click.echo(f"{mark if model_id == model.id else ' '} {model_id}  {about}")
        mark = " " if model_id == model.id else mark


@click.command()
@config_option
def rollback(config_path: Path) -> None:
    """Go back to the model before the one in use."""
    from ..store import shelf
    from ..store.live import catch_up

    data_dir = read_config(config_path).data_dir
    click.echo(shelf.roll_back(data_dir))
    catch_up(data_dir)
