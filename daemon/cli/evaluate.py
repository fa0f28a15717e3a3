"""`pondpower evaluate`: score models and simple rules side by side."""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from ...drivers.errors import InputError
from ...drivers.files.options import ReadOptions
from ...drivers.reading import Measures, State
from ...drivers.recording import Recording
from ...models.baselines.comparison import LADDER, PLAIN_LADDER, assess, first_test_row, score_from
from ...models.baselines.hysteresis import tune_hysteresis
from ...models.baselines.rows import is_table
from ...models.baselines.tables import as_table, learn, right_when_held_out, tally, uses_clock
from ...models.evaluation import Score
from ...models.inputs.stream import PLAIN
from ...models.modelfile import Model, load_model, shipped_model
from ...models.train import train as train_model
from ...models.training.labels import check_labels
from ...models.training.sensors import sensor_of
from ..config import load_config
from ..times import parse_range
from .options import FILE, config_option
from .progress import progress_bar
from .reading_options import measures_option, reading_options
from .source import from_file, from_store, since_option, until_option, within

RELIED_ON_MIN = 0.1  # wrong minutes a day
MAX_RELIED_ON = 5


@click.command()
@click.argument("file", type=FILE, required=False)
@click.option("--model", "model_paths", type=FILE, multiple=True, help="A model to compare; may be repeated.")
@click.option("--ladder", is_flag=True, help="Also train a perceptron, 1, 2 and 3 hidden layers, and history models.")
@click.option("--train-days", type=click.IntRange(min=1), help="Labelled days to learn from; by default, half.")
@config_option
@since_option
@until_option
@measures_option("it is worked out")
@reading_options
def evaluate(
    file: Path | None,
    model_paths: tuple[Path, ...],
    ladder: bool,
    train_days: int | None,
    config_path: Path,
    since: str | None,
    until: str | None,
    measures: Measures | None,
    reading: ReadOptions,
) -> None:
    """Compare models on a labelled FILE or, with none, on what you have labelled in the daemon's store.

    On a log, the shipped model and a hysteresis rule are always there. The rule and the ladder learn from the first
    days, and all are scored on the rest.

    On a table, which has no dates or no more than 200 rows, it counts the rows that are right. With no --model, it
    trains a perceptron and 1, 2 and 3 hidden layers.
    """
    models = {"shipped": shipped_model()} | {str(path): load_model(path) for path in model_paths}
    range_s = parse_range(since, until) if since or until else None
    if file:
        recording = within(file, from_file(file, reading, measures, must_be_net=False), range_s)
    else:
        config = load_config(config_path)
        excerpt = from_store(config, range_s, True, reading)
        recording, measures = excerpt.readings, measures or config.sensor.measures
        if excerpt.model_path:
            models["in use"] = load_model(excerpt.model_path)
    table = is_table(recording)
    ladder = ladder or (table and not model_paths)
    if ladder or not table or recording.states.max() < 0:
        check_labels([recording])
    if table and model_paths:  # so few rows say less about the sensor than the model does
        measures = measures or models[str(model_paths[0])].measures[0]
    measures = measures or sensor_of([recording])
    for name, model in list(models.items()):
        if not recording.timed and (model.inputs != PLAIN or uses_clock(model)):
            needs = "the time of day" if model.inputs == PLAIN else "history"
            _note(f"{name}: left out, as it goes by {needs}, and these rows have no dates.")
            del models[name]
        elif recording.timed and not model.serves(measures):
            _note(f"{name}: left out, as it does not serve a `{measures}` sensor.")
            del models[name]
    if table:
        if train_days:
            _note("--train-days is left aside, as a table is scored whole.")
        _compare_on_table(models, measures, recording, ladder)
    else:
        _compare_on_log(models, measures, recording, ladder, train_days)


def _compare_on_table(models: dict[str, Model], measures: Measures, table: Recording, ladder: bool) -> None:
    if not (models or ladder):
        raise InputError("no model is left to score. `pondpower train` makes one from this table")
    counts = np.bincount(table.states[table.states >= 0], minlength=2)
    total, sample = int(counts.sum()), as_table(table)
    held_out: dict[str, int | None] = {}
    for name, options in PLAIN_LADDER.items() if ladder else ():
        models[name], held_out[name] = learn(sample, measures, options), right_when_held_out(sample, measures, options)
    tallies = {name: tally(model, measures, table) for name, model in models.items()}
    right = {f"always {State(int(counts.argmax())).word}": int(counts.max())}
    right |= {name: counted.right for name, counted in tallies.items()}
    second = {name: f"{count:,} of {len(sample):,}" for name, count in held_out.items() if count is not None}

    width = max(map(len, right))
    click.echo(f"Scored on {total:,} labelled rows: {counts[State.BATTERY]:,} battery, {counts[State.GRID]:,} grid.\n")
    click.echo(f"{'':{width}}{'rows right':>19}" + ("  when held out" if second else ""))
    for name, count in right.items():
        click.echo(f"{name:{width}}{f'{count:,} of {total:,}':>19}{second.get(name, ''):>15}".rstrip())
    if second:
        click.echo('\n"Held out" puts each row to a copy that did not learn from it, and is the fairer score.')
    if mistakes := [f"  {name}: {counted.mistakes()}" for name, counted in tallies.items() if len(counted.wrong)]:
        click.echo("\n".join(["\nWhere each is wrong:", *mistakes]))


def _compare_on_log(
    models: dict[str, Model], measures: Measures, recording: Recording, ladder: bool, train_days: int | None
) -> None:
    first = first_test_row(recording, train_days)
    if not first:
        _note("No labelled day is left to hold out, so these scores flatter whatever learned here.")
    training_days, scored_s = recording[: first or None], recording.times[first:][recording.states[first:] >= 0]
    if ladder and not all((training_days.states == state).any() for state in (State.GRID, State.BATTERY)):
        raise InputError("the days to learn from have only one kind of label. Raise --train-days, or leave it out")
    for name, model in models.items():
        if model.info.get("first_label_s", 0) <= scored_s[-1] and scored_s[0] < model.info.get("last_label_s", 0):
            _note(f"{name}: trained on some of the days that are scored, which flatters it.")
    for name, options in LADDER.items() if ladder else ():
        with progress_bar(f"Training {name}") as progress:
            models[name] = train_model(training_days, replace(options, measures=measures), progress).model

    rule = tune_hysteresis(training_days, measures)
    scores = {"hysteresis rule": score_from(first, recording, rule.run(recording.volts, recording.amps))}
    reliance = {}
    for name, model in models.items():
        with progress_bar(f"Scoring {name}") as progress:
            scores[name], reliance[name] = assess(model, measures, recording, first, progress)
    _print_scores(scores)
    click.echo(
        f"\nThe rule: battery above {rule.on_volts:.2f} V or on a drain over {rule.drain_amps:.1f} A, "
        f"else grid below {rule.off_volts:.2f} V."
    )
    if reliance:
        click.echo("What each model relies on, as the wrong minutes a day added without those inputs:")
    for name, groups in reliance.items():
        needs = [f"{group} +{minutes:.1f}" for group, minutes in groups[:MAX_RELIED_ON] if minutes >= RELIED_ON_MIN]
        click.echo(f"  {name}: {', '.join(needs) or 'no one group alone'}")


def _print_scores(scores: dict[str, Score]) -> None:
    any_score, width = next(iter(scores.values())), max(map(len, scores))
    days, switches = any_score.days, any_score.switches
    span = f"{days:.1f} labelled days" if days >= 0.95 else f"{days * 24:.1f} labelled hours"
    click.echo(f"Scored on {span} with {switches} {'switch' if switches == 1 else 'switches'}.\n")
    click.echo(f"{'':{width}}  wrong min/day  false flips/day  caught  missed  delay s")
    for name, got in scores.items():
        caught = f"{got.caught:.0%}" if switches else "-"
        delay = f"{got.delay_s:.0f}" if got.missed < switches else "-"
        click.echo(
            f"{name:{width}}{got.wrong_min_a_day:15.1f}{got.false_flips_a_day:17.1f}{caught:>8}{got.missed:8}{delay:>9}"
        )


def _note(text: str) -> None:
    click.echo(text, err=True)
