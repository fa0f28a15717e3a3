"""`pondpower classify`: the detector over a file."""

import sys
from pathlib import Path
from typing import get_args

import click
import numpy as np
from msgspec.structs import replace

from ...drivers.files.options import NO_COLUMN, ReadOptions
from ...drivers.files.reader import stream_recording
from ...drivers.files.writer import Writer
from ...drivers.reading import Measures
from ...models.detector import Detector
from ...models.hindsight import settle
from ...models.modelfile import load_model, shipped_model
from .reading_options import reading_options


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--model", "model_path", type=click.Path(path_type=Path), metavar="FILE", help="A model from `train`.")
@click.option(
    "--measures",
    type=click.Choice(get_args(Measures)),
    help="What the file's current is, as `sensor.measures` in the config. By default the model's own, or net.",
)
@click.option("--hindsight", is_flag=True, help="Also use the readings that came after each one. It needs no model.")
@reading_options
def classify(
    file: Path, model_path: Path | None, measures: Measures | None, hindsight: bool, reading: ReadOptions
) -> None:
    """Say battery or grid for each reading in a CSV file.

    Prints timestamp,state,probability in time order, as the daemon would have decided, or with --hindsight as it looks
    afterwards. The probability is that of battery.
    """
    model = load_model(model_path) if model_path else shipped_model()
    measures = measures or model.measures[0]
    if model_path:
        model.require(measures, model_path)
        if hindsight:
            click.echo(
                f"Hindsight has weights of its own, so {model_path} only says what the sensor measures", err=True
            )
    elif not (hindsight or model.serves(measures)):
        click.echo(
            f"The shipped model does not serve `{measures}`, so every state is unknown. "
            "Add --hindsight, or make a model with `train`",
            err=True,
        )
    days = stream_recording(file, replace(reading, state_column=NO_COLUMN))
    detector = Detector(model, measures)
    live = ((day, *detector.run(day.times, day.volts, day.amps)) for day in days)
    writer, output = Writer("csv", ["timestamp", "state", "probability"]), sys.stdout.buffer
    for index, (day, states, probabilities) in enumerate(settle(days, measures) if hindsight else live):
        if index == 0:
            output.write(writer.header)
            if not day.timed:
                click.echo(f"{file}: no time column, so the rows are taken as a second apart", err=True)
        times = writer.times(day.times) if day.timed else writer.choices(np.zeros(len(day)), [None])
        output.write(writer.columns(times, writer.states(states), writer.numbers(probabilities, 3)))
    output.flush()
