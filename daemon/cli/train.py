"""`pondpower train`: make a model from a file, or from the store."""

from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import click

from ...drivers.errors import InputError
from ...drivers.files.options import ReadOptions
from ...models.modelfile import save_model
from ...models.options import MAX_HIDDEN_LAYERS, MAX_WIDTH, Activation, Inputs, Method, TrainingOptions
from ...models.train import train as train_model
from ..config import load_config
from ..learning.job import labelled_recordings
from .options import FILE, config_option
from .progress import progress_bar
from .reading_options import measures_option, reading_options
from .source import as_owner, from_file


def _widths(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    words = text.replace(",", " ").split()
    if not 0 < len(words) <= MAX_HIDDEN_LAYERS or not all(w.isdecimal() and 0 < int(w[:9]) <= MAX_WIDTH for w in words):
        raise click.BadParameter(f"give up to {MAX_HIDDEN_LAYERS} widths from 1 to {MAX_WIDTH}, such as 32,16")
    return tuple(map(int, words))


@click.command()
@click.argument("file", type=FILE, required=False)
@click.option("--out", type=FILE, required=True, help="Where to write the model.")
@config_option
@measures_option("it is worked out")
@click.option("--perceptron", is_flag=True, help="From scratch: a single perceptron.")
@click.option("--hidden", callback=_widths, metavar="N,N", help="From scratch: an MLP with these hidden layers.")
@click.option("--inputs", type=click.Choice(get_args(Inputs)), help="From scratch. plain: volts, amps, time of day.")
@click.option("--activation", type=click.Choice(get_args(Activation)), help="From scratch; by default relu.")
@click.option("--optimiser", "--optimizer", type=click.Choice(get_args(Method)), default="adam", help="For an MLP.")
@click.option("--epochs", type=click.IntRange(1, 100_000), help="From scratch, it stops sooner if it no longer gains.")
@click.option("--rate", type=click.FloatRange(0, 10, min_open=True), help="The learning rate.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, help="The same seed gives the same model.")
@reading_options
def train(
    file: Path | None, out: Path, config_path: Path, perceptron: bool, reading: ReadOptions, **choices: Any
) -> None:
    """Train a model for your site, by fine-tuning the shipped one.

    FILE is a CSV file or a workbook of readings. It needs no labels: where its state column is empty or missing, the
    model learns from hindsight. With no FILE, the daemon's store is used. This only writes the model;
    `retrain` also puts it to work.

    On a table, which has no dates or no more than 200 rows, it says how many rows the model gets right.
    """
    options = TrainingOptions(**choices)
    if perceptron:
        if options.hidden or options.activation:
            raise click.UsageError("a perceptron has no --hidden layers, and its --activation is a step")
        options = replace(options, hidden=())
    if not out.parent.is_dir():
        raise InputError(f"{out.parent}: no such folder")
    if file:
        if out.exists() and file.exists() and out.samefile(file):
            raise InputError(f"{out}: --out would overwrite the readings")
        recordings = [from_file(file, reading, options.measures, must_be_net=False)]
    else:
        config = load_config(config_path)
        recordings = as_owner(labelled_recordings, config)
        options = replace(options, measures=options.measures or config.sensor.measures)
    with progress_bar("Training") as progress:
        model, notes = train_model(recordings, options, progress)
    save_model(model, out)
    click.echo("\n".join([*notes, f"Wrote model {model.id}, for a `{model.measures[0]}` sensor, to {out}"]), err=True)
