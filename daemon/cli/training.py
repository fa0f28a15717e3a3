"""`pondpower train`, `evaluate` and `plot`: make a model from labels, and see how it does."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, time
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from ...drivers.errors import InputError, needs_extra
from ...drivers.reading import Measures
from ...models.options import MAX_HIDDEN_LAYERS, MAX_WIDTH, Activation, Inputs, Method, TrainingOptions
from .options import as_owner, config_option, read_config
from .reading_options import reading_options

if TYPE_CHECKING:
    from ...drivers.files.options import ReadOptions
    from ...models.evaluation import Score
    from ...models.modelfile import Model

PATH = click.Path(path_type=Path, dir_okay=False)
RELIED_ON_MIN = 0.1  # wrong minutes a day

measures_option = click.option(
    "--measures",
    type=click.Choice(get_args(Measures)),
    help="What the file's current is, as `sensor.measures` in the config. By default it is worked out.",
)


def _widths(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    words = text.replace(",", " ").split()
    if not 0 < len(words) <= MAX_HIDDEN_LAYERS or not all(w.isdecimal() and 0 < int(w[:9]) <= MAX_WIDTH for w in words):
        raise click.BadParameter(f"give up to {MAX_HIDDEN_LAYERS} widths from 1 to {MAX_WIDTH}, such as 32,16")
    return tuple(map(int, words))


@click.command()
@click.argument("file", type=PATH, required=False)
@click.option("--out", type=PATH, required=True, help="Where to write the model.")
@config_option
@measures_option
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
    file: Path | None, out: Path, config_path: Path, perceptron: bool, reading: "ReadOptions", **choices: Any
) -> None:
    """Train a model for your site, by fine-tuning the shipped one.

    FILE is a CSV of readings. It needs no labels: where its state column is empty or missing, the model learns from
    hindsight. With no FILE, the labels in the daemon's store are used. This only writes the model; `retrain` also puts
    it to work.
    """
    from ...models.modelfile import save_model
    from ...models.train import train as train_model

    options = TrainingOptions(**choices)
    if perceptron:
        if options.hidden or options.activation:
            raise click.UsageError("a perceptron has no --hidden layers, and its --activation is a step")
        options = replace(options, hidden=())
    if not out.parent.is_dir():
        raise InputError(f"{out.parent}: no such folder")
    if file:
        from ...drivers.files.reader import read_recording

        if out.exists() and file.exists() and out.samefile(file):
            raise InputError(f"{out}: --out would overwrite the readings")
        recordings = [read_recording(file, reading)]
    else:
        from ..retrain.lessons import stored_lessons

        config = read_config(config_path, stay_root=True)
        with as_owner(config):
            recordings = stored_lessons(config)
        options = replace(options, measures=options.measures or config.sensor.measures, self_teaching=False)
    with _progress_bar("Training") as progress:
        model, notes = train_model(recordings, options, progress)
    save_model(model, out)
    click.echo("\n".join([*notes, f"Wrote model {model.id}, for a `{model.measures[0]}` sensor, to {out}"]), err=True)


@click.command()
@click.argument("file", type=PATH)
@click.option("--model", "model_paths", type=PATH, multiple=True, help="A model to compare; may be repeated.")
@click.option("--ladder", is_flag=True, help="Also train a perceptron, 1, 2 and 3 hidden layers, and history models.")
@click.option("--train-days", type=click.IntRange(min=1), help="Labelled days to learn from; by default, half.")
@measures_option
@reading_options
def evaluate(
    file: Path,
    model_paths: tuple[Path, ...],
    ladder: bool,
    train_days: int | None,
    measures: Measures | None,
    reading: "ReadOptions",
) -> None:
    """Compare models on a labelled CSV file.

    The shipped model and a hysteresis rule are always there. The rule and the ladder learn from the first days, and
    all are scored on the rest.
    """
    from ...drivers.files.reader import read_recording
    from ...models.baselines.comparison import LADDER, first_test_row, reliance, score_from, score_model
    from ...models.baselines.hysteresis import tune_hysteresis
    from ...models.modelfile import load_model, shipped_model
    from ...models.train import train as train_model
    from ...models.training.labels import check_labels
    from ...models.training.sensors import sensor_of

    models = {"shipped": shipped_model()} | {str(path): load_model(path) for path in model_paths}
    recording = read_recording(file, reading)
    if not recording.timed:
        raise InputError(f"{file}: no time column, and the scores are in minutes and days")
    check_labels([recording])
    first = first_test_row(recording, train_days)
    if not first:
        click.echo("No labelled day is left to hold out, so these scores flatter whatever learned here.", err=True)
    lessons = recording[: first or None]
    measures = measures or sensor_of([recording])
    for name in [name for name, model in models.items() if not model.serves(measures)]:
        click.echo(f"{name}: left out, as it does not serve a `{measures}` sensor.", err=True)
        del models[name]
    for name, model in models.items():
        if model.info.get("first_label_s", 0) <= recording.times[first] < model.info.get("last_label_s", 0):
            click.echo(f"{name}: trained on some of the days that are scored, which flatters it.", err=True)
    for name, options in LADDER.items() if ladder else ():
        with _progress_bar(name) as progress:
            models[name] = train_model(lessons, replace(options, measures=measures), progress).model

    rule = tune_hysteresis(lessons, measures)
    scores = {"hysteresis rule": score_from(first, recording, rule.run(recording.volts, recording.amps))}
    _print_scores(scores | {name: score_model(model, measures, recording, first) for name, model in models.items()})
    click.echo(
        f"\nThe rule: battery above {rule.on_volts:.2f} V or on a drain over {rule.drain_amps:.1f} A, "
        f"else grid below {rule.off_volts:.2f} V.\n"
        "What each model relies on, as the wrong minutes a day added without those inputs:"
    )
    for name, model in models.items():
        needs = [f"{group} +{m:.1f}" for group, m in reliance(model, measures, recording, first) if m >= RELIED_ON_MIN]
        click.echo(f"  {name}: {', '.join(needs[:5]) or 'no one group alone'}")


@click.command()
@click.argument("file", type=PATH)
@click.option("--out", type=PATH, required=True, help="The picture: .png, .svg or .pdf.")
@click.option("--model", "model_path", type=PATH, help="A model from `train`; by default, the shipped one.")
@click.option("--day", type=click.DateTime(["%Y-%m-%d"]), help="For the timeline; by default, the middle one.")
@measures_option
@reading_options
def plot(
    file: Path,
    out: Path,
    model_path: Path | None,
    day: datetime | None,
    measures: Measures | None,
    reading: "ReadOptions",
) -> None:
    """Draw a model: its boundary, a day's flips and its training."""
    from ...drivers.files.reader import read_recording
    from ...models.modelfile import load_model, shipped_model

    with needs_extra("plot"):
        from ...models.baselines.pictures import draw

    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{out}: the name must end in .png, .svg or .pdf")
    model: Model = load_model(model_path) if model_path else shipped_model()
    measures = measures or model.measures[0]
    model.require(measures, model_path or "the shipped model")
    recording = read_recording(file, reading)
    midnight = None
    if recording.timed:
        midnight = datetime.combine(day or datetime.fromtimestamp(recording.times[len(recording) // 2]), time())
        if not ((recording.times - midnight.timestamp()) // 86400 == 0).any():
            raise InputError(f"{file} has no readings on {midnight:%Y-%m-%d}")
    draw(model, measures, recording, midnight).savefig(out, dpi=90)
    click.echo(f"Wrote {out}", err=True)


def _print_scores(scores: dict[str, "Score"]) -> None:
    any_score, width = next(iter(scores.values())), max(map(len, scores))
    click.echo(f"Scored on {any_score.days:.1f} labelled days with {any_score.switches} switches.\n")
    click.echo(f"{'':{width}}  wrong min/day  false flips/day  caught  missed  delay s")
    for name, got in scores.items():
        click.echo(
            f"{name:{width}}{got.wrong_min_a_day:15.1f}{got.false_flips_a_day:17.1f}"
            f"{got.caught:8.0%}{got.missed:8}{got.delay_s:9.0f}"
        )


@contextmanager
def _progress_bar(title: str) -> Iterator[Callable[[float], object]]:
    """Shown on a terminal only."""
    from tqdm import tqdm

    shape = "{desc} {percentage:3.0f}% |{bar}| {elapsed}"
    with tqdm(desc=title, total=100, leave=False, disable=None, bar_format=shape) as bar:
        yield lambda share: bar.update(int(100 * share) - bar.n)
