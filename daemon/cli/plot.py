"""`pondpower plot`: a picture of a model."""

from datetime import datetime, time
from pathlib import Path

import click

from ...drivers.errors import InputError, needs_extra
from ...drivers.files.options import ReadOptions
from ...drivers.files.sign import read_checked
from ...drivers.reading import Measures
from ...models.modelfile import load_model, shipped_model
from .options import FILE
from .reading_options import measures_option, reading_options, unless_net


@click.command()
@click.argument("file", type=FILE)
@click.option("--out", type=FILE, required=True, help="The picture: .png, .svg or .pdf.")
@click.option("--model", "model_path", type=FILE, help="A model from `train`; by default, the shipped one.")
@click.option("--day", type=click.DateTime(["%Y-%m-%d"]), help="For the timeline; by default, the middle one.")
@measures_option("the model's own")
@reading_options
def plot(
    file: Path,
    out: Path,
    model_path: Path | None,
    day: datetime | None,
    measures: Measures | None,
    reading: ReadOptions,
) -> None:
    """Draw a model: its boundary, a day's flips and its training."""
    with needs_extra("plot"):
        from ...models.baselines.pictures import draw

    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{out}: the name must end in .png, .svg or .pdf")
    model = load_model(model_path) if model_path else shipped_model()
    said, measures = measures or unless_net(model.measures[0]), measures or model.measures[0]
    model.require(measures, model_path or "the shipped model")
    recording = read_checked(file, reading, said)
    midnight = None
    if recording.timed:
        midnight = datetime.combine(day or datetime.fromtimestamp(recording.times[len(recording) // 2]), time())
        if not ((recording.times - midnight.timestamp()) // 86400 == 0).any():
            raise InputError(f"{file} has no readings on {midnight:%Y-%m-%d}")
    draw(model, measures, recording, midnight).savefig(out, dpi=90)
    click.echo(f"Wrote {out}", err=True)
