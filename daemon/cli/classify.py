"""`pondpower classify`: the detector over a file."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import click
import numpy as np
from msgspec.structs import replace

from ...drivers.files.options import NO_COLUMN, ReadOptions
from ...drivers.files.sign import open_checked
from ...drivers.files.writer import Writer
from ...drivers.reading import Measures, State
from ...drivers.recording import Floats, Recording, States
from ...drivers.wiring_check import impossible_rows
from ...models.detector import UNDECIDED, Detector
from ...models.forecast.to_grid import FileForecaster
from ...models.hindsight import settle
from ...models.modelfile import load_model, shipped_model
from .reading_options import measures_option, reading_options, unless_net

Judge = Callable[[Iterable[Recording]], Iterator[tuple[Recording, States, Floats]]]


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--model", "model_path", type=click.Path(path_type=Path), metavar="FILE", help="A model from `train`.")
@measures_option("the model's own")
@click.option("--hindsight", is_flag=True, help="Also use the readings that came after each one. It needs no model.")
@click.option("--forecast", is_flag=True, help="Add to_grid_at: when the pump was expected to go to the grid.")
@reading_options
def classify(
    file: Path,
    model_path: Path | None,
    measures: Measures | None,
    hindsight: bool,
    forecast: bool,
    reading: ReadOptions,
) -> None:
    """Say battery or grid for each reading in a CSV file or a workbook.

    Prints timestamp,state,probability in time order, as the daemon would have decided, or with --hindsight as it looks
    afterwards. The probability is that of battery.
    """
    if hindsight and forecast:
        raise click.UsageError("--forecast uses past readings only, so it cannot go with --hindsight")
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
    judge = partial(settle, measures=measures) if hindsight else partial(_live, Detector(model, measures))
    forecaster = FileForecaster(measures) if forecast else None
    writer = Writer("csv", ["timestamp", "state", "probability", *["to_grid_at"] * forecast])
    output = sys.stdout.buffer
    with open_checked(file, replace(reading, state_column=NO_COLUMN), said) as log:
        if not log.timed:
            click.echo(f"{file}: no time column, so the rows are taken as a second apart", err=True)
        milliseconds = log.has_milliseconds()
        output.write(writer.header)
        for times_s, states, probabilities, to_grid_s in _answers(log.days(), judge, forecaster if log.timed else None):
            times = writer.times(times_s, milliseconds) if log.timed else writer.choices(np.zeros(len(states)), [None])
            more = [writer.moments(to_grid_s)] if forecast else []
            output.write(writer.columns(times, writer.states(states), writer.numbers(probabilities, 3), *more))
    output.flush()


def _live(detector: Detector, days: Iterable[Recording]) -> Iterator[tuple[Recording, States, Floats]]:
    return ((day, *detector.run(day.times, day.volts, day.amps)) for day in days)


def _answers(
    days: Iterable[Recording], judge: Judge, forecaster: FileForecaster | None
) -> Iterator[tuple[Floats, States, Floats, Floats]]:
    """Times, states, probabilities and forecasts.

    A wild reading, or one of a lost lead, is unknown and hidden from `judge`.
    """
    hidden_s = np.empty(0)

    def possible_parts() -> Iterator[Recording]:
        nonlocal hidden_s
        for day in days:
            impossible = impossible_rows(day.volts, day.amps)
            hidden_s = np.append(hidden_s, day.times[impossible])
            if not impossible.all():
                yield day[~impossible] if impossible.any() else day

    for part, states, probabilities in judge(possible_parts()):
        due_s, hidden_s = np.split(hidden_s, np.searchsorted(hidden_s, part.times[-1:]))
        rows = np.searchsorted(part.times, due_s)
        to_grid_s = np.full(len(part), np.nan)
        if forecaster:
            to_grid_s = forecaster.run(part.times, part.volts, part.amps, states)
        yield (
            np.insert(part.times, rows, due_s),
            np.insert(states, rows, State.UNKNOWN),
            np.insert(probabilities, rows, UNDECIDED),
            np.insert(to_grid_s, rows, np.nan),
        )
    if len(hidden_s):
        count = len(hidden_s)
        yield hidden_s, np.full(count, State.UNKNOWN, np.int8), np.full(count, UNDECIDED), np.full(count, np.nan)
