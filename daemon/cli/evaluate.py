"""`pondpower evaluate`: score models and simple rules side by side."""

from dataclasses import replace
from pathlib import Path

import click

from ...drivers.errors import InputError
from ...drivers.files.options import ReadOptions
from ...drivers.files.sign import read_checked
from ...drivers.reading import Measures
from ...models.baselines.comparison import LADDER, first_test_row, reliance, score_from, score_model
from ...models.baselines.hysteresis import tune_hysteresis
from ...models.evaluation import Score
from ...models.modelfile import load_model, shipped_model
from ...models.train import train as train_model
from ...models.training.labels import check_labels
from ...models.training.sensors import sensor_of
from .options import FILE
from .progress import progress_bar
from .reading_options import measures_option, reading_options

RELIED_ON_MIN = 0.1  # wrong minutes a day


@click.command()
@click.argument("file", type=FILE)
@click.option("--model", "model_paths", type=FILE, multiple=True, help="A model to compare; may be repeated.")
@click.option("--ladder", is_flag=True, help="Also train a perceptron, 1, 2 and 3 hidden layers, and history models.")
@click.option("--train-days", type=click.IntRange(min=1), help="Labelled days to learn from; by default, half.")
@measures_option("it is worked out")
@reading_options
def evaluate(
    file: Path,
    model_paths: tuple[Path, ...],
    ladder: bool,
    train_days: int | None,
    measures: Measures | None,
    reading: ReadOptions,
) -> None:
    """Compare models on a labelled file.

    The shipped model and a hysteresis rule are always there. The rule and the ladder learn from the first days, and
    all are scored on the rest.
    """
    models = {"shipped": shipped_model()} | {str(path): load_model(path) for path in model_paths}
    recording = read_checked(file, reading, measures, must_be_net=False)
    if not recording.timed:
        raise InputError(f"{file}: no time column, and the scores are in minutes and days")
    check_labels([recording])
    first = first_test_row(recording, train_days)
    if not first:
        click.echo("No labelled day is left to hold out, so these scores flatter whatever learned here.", err=True)
    training_days = recording[: first or None]
    measures = measures or sensor_of([recording])
    for name in [name for name, model in models.items() if not model.serves(measures)]:
        click.echo(f"{name}: left out, as it does not serve a `{measures}` sensor.", err=True)
        del models[name]
    for name, model in models.items():
        if model.info.get("first_label_s", 0) <= recording.times[first] < model.info.get("last_label_s", 0):
            click.echo(f"{name}: trained on some of the days that are scored, which flatters it.", err=True)
    for name, options in LADDER.items() if ladder else ():
        with progress_bar(name) as progress:
            models[name] = train_model(training_days, replace(options, measures=measures), progress).model

    rule = tune_hysteresis(training_days, measures)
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


def _print_scores(scores: dict[str, Score]) -> None:
    any_score, width = next(iter(scores.values())), max(map(len, scores))
    click.echo(f"Scored on {any_score.days:.1f} labelled days with {any_score.switches} switches.\n")
    click.echo(f"{'':{width}}  wrong min/day  false flips/day  caught  missed  delay s")
    for name, got in scores.items():
        click.echo(
            f"{name:{width}}{got.wrong_min_a_day:15.1f}{got.false_flips_a_day:17.1f}"
            f"{got.caught:8.0%}{got.missed:8}{got.delay_s:9.0f}"
        )
