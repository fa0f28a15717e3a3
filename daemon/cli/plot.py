"""`pondpower plot`: a picture of a model, or of several side by side."""

from datetime import date, datetime, time, timedelta
from pathlib import Path

import click

from ...drivers.errors import InputError, needs_extra
from ...drivers.files.options import ReadOptions
from ...drivers.reading import Measures
from ...models.baselines.rows import is_table
from ...models.modelfile import load_model, shipped_model
from ...models.training.labels import check_labels
from ..config import load_config
from ..learning.model_history import Range
from ..times import parse_range
from .options import FILE, config_option
from .reading_options import measures_option, reading_options, unless_net
from .source import from_file, from_store, since_option, until_option, within


@click.command()
@click.argument("file", type=FILE, required=False)
@click.option("--out", type=FILE, required=True, help="The picture: .png, .svg or .pdf.")
@click.option(
    "--model", "model_path", type=FILE, help="A model from `train`; by default, the shipped one or that in use."
)
@click.option("--ladder", is_flag=True, help="Train a perceptron and 1, 2 and 3 hidden layers, and draw all four.")
@click.option("--day", type=click.DateTime(["%Y-%m-%d"]), help="By default, a file's middle day or the store's last.")
@config_option
@since_option
@until_option
@measures_option("the model's own")
@reading_options
def plot(
    file: Path | None,
    out: Path,
    model_path: Path | None,
    ladder: bool,
    day: datetime | None,
    config_path: Path,
    since: str | None,
    until: str | None,
    measures: Measures | None,
    reading: ReadOptions,
) -> None:
    """Draw how a model decides, on a FILE or, with none, on the daemon's store.

    A plain model gets its boundary among the readings, and any model on a log gets a day's answers beside your labels.
    A labelled table, which has no dates or no more than 200 rows, gets --ladder unless you give --model.
    """
    with needs_extra("plot"):
        from ...models.baselines.pictures import draw_ladder, draw_model

    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{out}: the name must end in .png, .svg or .pdf")
    if not out.parent.is_dir():
        raise InputError(f"{out.parent}: no such folder")
    if ladder and model_path:
        raise click.UsageError("--ladder trains models of its own, so it cannot go with --model")
    if day and (since or until):
        raise click.UsageError("give --day, or --since and --until, but not both")
    range_s = parse_range(since, until) if since or until else None
    shown_s = _whole(day) if day else range_s
    model = load_model(model_path) if model_path else shipped_model()
    name = model_path.name if model_path else "the shipped model"
    if file:
        said, measures = measures or unless_net(model.measures[0]), measures or model.measures[0]
        recording = from_file(file, reading, said, must_be_net=not ladder)
        ladder = ladder or (is_table(recording) and not (model_path or day) and int(recording.states.max()) >= 0)
        chosen = within(file, recording, shown_s)
        if ladder or range_s:  # otherwise the boundary is drawn among the readings of every day
            recording = chosen
        if not (shown_s or is_table(recording)):
            shown_s = _whole(date.fromtimestamp(recording.times[len(recording) // 2]))
    else:
        config = load_config(config_path)
        excerpt = from_store(config, shown_s, ladder, reading)
        recording, measures = excerpt.readings, measures or config.sensor.measures
        shown_s = excerpt.since_s, shown_s[1] if shown_s else float("inf")
        if excerpt.model_path and not model_path:
            model, name = load_model(excerpt.model_path), "the model in use"
    if ladder:
        check_labels([recording])
        figure = draw_ladder(measures, recording)
    else:
        model.require(measures, name)
        figure = draw_model(model, name, measures, recording, shown_s)
    figure.savefig(out, dpi=90)
    click.echo(f"Wrote {out}", err=True)


def _whole(day: date) -> Range:
    """A local day, which need not last 24 hours."""
    midnight = datetime.combine(day, time())
    return midnight.timestamp(), (midnight + timedelta(days=1)).timestamp()
