"""`pondpower review`: the review queue, at a terminal."""

from pathlib import Path

import click

from ...drivers.errors import InputError
from ..access import open_store
from ..clock import daemon_time_s
from ..config import Config
from ..labelling import questions
from ..labelling.review import Question, open_questions, queue
from ..store.database import Database
from ..store.labels import Label
from ..times import spoken
from .options import config_option, read_config

ORIGIN = "cli"


@click.command()
@click.option("--list", "only_list", is_flag=True, help="Show the questions, and ask nothing.")
@click.option("--count", default=10, type=click.IntRange(1, 300), help="How many at most.")
@config_option
def review(only_list: bool, count: int, config_path: Path) -> None:
    """Answer questions about the times that are in doubt."""
    config = read_config(config_path)
    with open_store(config.data_dir) as db:
        if not queue(db, 1):
            skipped = ". What you skipped on the page comes back after a day" if open_questions(db) else ""
            click.echo(f"Nothing to review{skipped}", err=True)
        elif only_list:
            for item in queue(db, count):
                number = "-" if item.kind == "moment" else item.about  # for `label flip` and `label undo`
                click.echo(f"{item.kind:<7}{number:<15}{spoken(item.at_s)}  {item.state.word:<8}{item.why}")
        else:
            for _ in range(count):
                waiting = queue(db, 1)
                try:
                    if not waiting or not (given := _ask(db, waiting[0], config)):
                        break
                    click.echo(given.receipt())
                except InputError as error:
                    click.echo(error, err=True)


def _ask(db: Database, question: Question, config: Config) -> Label | None:
    text, choices = questions.wording(db, question)
    click.echo(f"\n{text}\n{question.why}.\n{questions.hint(db, question, config.sensor.measures)}", err=True)
    for number, words in enumerate(choices.values(), 1):
        click.echo(f"  {number}  {words}", err=True)
    number = click.prompt("Answer, or 0 to stop", type=click.IntRange(0, len(choices)), err=True)
    if not number:
        return None
    choice = list(choices)[number - 1]
    when = click.prompt("When", err=True) if choice == "moved" else None
    return questions.answer(db, ORIGIN, question.kind, question.about, choice, daemon_time_s(config.data_dir), when)
