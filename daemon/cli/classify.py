"""`pondpower classify`: the detector over a file."""

import sys
from pathlib import Path

import click
import numpy as np
from msgspec.structs import replace

from ...drivers.files.current import open_checked
from ...drivers.files.options import NO_COLUMN, ReadOptions
from ...drivers.files.writer import Writer
from ...drivers.reading import Measures
from ...models.detector import Detector
from ...models.hindsight import settle
from ...models.modelfile import load_model, shipped_model
from .reading_options import measures_option, reading_options, unless_net


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--model", "model_path", type=click.Path(path_type=Path), metavar="FILE", help="A model from `train`.")
@measures_option("the model's own")
@click.option("--hindsight", is_flag=True, help="Also use the readings that came after each one. It needs no model.")
@reading_options
def classify(
    file: Path, model_path: Path | None, measures: Measures | None, hindsight: bool, reading: ReadOptions
) -> None:
    """Say battery or grid for each reading in a CSV file or a workbook.

    Prints timestamp,state,probability in time order, as the daemon would have decided, or with --hindsight as it looks
    afterwards. The probability is that of battery.
    """
    model = load_model(model_path) if model_path else shipped_model()
    said, measures = measures or unless_net(model.measures[0]), measures or model.measures[0]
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
    detector = Detector(model, measures)
    writer, output = Writer("csv", ["timestamp", "state", "probability"]), sys.stdout.buffer
    with open_checked(file, replace(reading, state_column=NO_COLUMN), said) as log:
        if not log.timed:
            click.echo(f"{file}: no time column, so the rows are taken as a second apart", err=True)
        milliseconds = log.has_milliseconds()
        live = ((day, *detector.run(day.times, day.volts, day.amps)) for day in log.days())
        output.write(writer.header)
        for day, states, probabilities in settle(log.days(), measures) if hindsight else live:
            times = writer.times(day.times, milliseconds) if log.timed else writer.choices(np.zeros(len(day)), [None])
            output.write(writer.columns(times, writer.states(states), writer.numbers(probabilities, 3)))
    output.flush()
