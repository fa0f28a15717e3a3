"""`pondpower classify`: the detector over a file."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click

from ...drivers.reading import Measures
from .reading_options import reading_options

if TYPE_CHECKING:
    from ...drivers.files.options import ReadOptions


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--model", "model_path", type=click.Path(path_type=Path), metavar="FILE", help="A model from `train`.")
@click.option(
    "--measures",
    type=click.Choice(get_args(Measures)),
    help="What the file's current is, as `sensor.measures` in the config. By default the model's own, or net.",
)
@reading_options
def classify(file: Path, model_path: Path | None, measures: Measures | None, reading: "ReadOptions") -> None:
    """Say battery or grid for each reading in a CSV file.

    Prints timestamp,state,probability in time order, as the daemon would have decided. The probability is that of
    battery.
    """
    import numpy as np
    from msgspec.structs import replace

    from ...drivers.files.options import NO_COLUMN
    from ...drivers.files.reader import stream_recording
    from ...models.detector import Detector
    from ...models.modelfile import load_model, shipped_model
    from ..tabular import Writer

    model = load_model(model_path) if model_path else shipped_model()
    if measures and not model.serves(measures):
        click.echo(f"The model does not serve `{measures}`, so every state is unknown. `train` makes one", err=True)
    detector = Detector(model, measures or model.measures[0])
    writer, output = Writer("csv", ["timestamp", "state", "probability"]), sys.stdout.buffer
    for index, day in enumerate(stream_recording(file, replace(reading, state_column=NO_COLUMN))):
        if index == 0:
            output.write(writer.header)
            if not day.timed:
                click.echo(f"{file}: no time column, so the rows are taken as a second apart", err=True)
        states, probabilities = detector.run(day.times, day.volts, day.amps)
        times = writer.times(day.times) if day.timed else writer.choices(np.zeros(len(day)), [None])
        output.write(writer.columns(times, writer.states(states), writer.numbers(probabilities, 3)))
    output.flush()
