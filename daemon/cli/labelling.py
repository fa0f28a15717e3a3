"""`label` and `review`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...drivers.errors import InputError
from ...drivers.reading import MILLI, State
from ..times import parse_time, spoken
from ..verdict import VERDICTS, Verdict
from .options import config_option, read_config

if TYPE_CHECKING:
    from ..store.database import Database
    from ..store.labels import Label
    from ..store.review import Question

ORIGIN = "cli"

state_argument = click.argument(
    "state",
    type=click.Choice(["battery", "grid"], case_sensitive=False),
    callback=lambda *given: State[given[2].upper()],
)
note_option = click.option("--note", default="", help="A remark to keep with it.")


@contextmanager
def _store(config_path: Path) -> Iterator[tuple["Database", int, Path]]:
    """The store with the daemon's latest samples in it, the time in milliseconds, and `data_dir`."""
    from ..store.database import open_store
    from ..store.live import catch_up

    data_dir = read_config(config_path).data_dir
    now_ms = catch_up(data_dir)
    with open_store(data_dir) as db:
        yield db, now_ms, data_dir
    catch_up(data_dir)


def _ms(text: str, now_ms: int, after_ms: int | None = None) -> int:
    return round(parse_time(text, now_ms / MILLI, after_ms and after_ms / MILLI) * MILLI)


@click.group()
def label() -> None:
    """Say what really fed the pump. Times are local."""


@label.command()
@state_argument
@note_option
@config_option
def now(state: State, note: str, config_path: Path) -> None:
    """The pump is on this source now."""
    from ..store.answers import label_now

    with _store(config_path) as (db, now_ms, _):
        click.echo(label_now(db, ORIGIN, state, now_ms, note).receipt())


@label.command()
@click.argument("start")
@click.argument("end")
@state_argument
@click.option("--exact", is_flag=True, help="Keep the times as given.")
@note_option
@config_option
def stretch(start: str, end: str, state: State, exact: bool, note: str, config_path: Path) -> None:
    """It was on this source from START to END, as in: stretch 23:00 05:00 grid

    Each end moves to a step in the current, if there is one within 15 minutes. This is how to fix a missed flip.
    """
    from ..store.answers import label_stretch
    from ..store.steps import SNAP_MS

    with _store(config_path) as (db, now_ms, _):
        start_ms = _ms(start, now_ms)
        end_ms = _ms(end, now_ms, start_ms)
        if end_ms > now_ms + SNAP_MS and _ms(start, now_ms, now_ms) != start_ms:  # bare times: the last that has ended
            start_ms, end_ms = _ms(start, now_ms, start_ms - 36 * 3_600_000), _ms(end, now_ms)
        click.echo(label_stretch(db, ORIGIN, state, start_ms, end_ms, now_ms, note, snap=not exact).receipt())


@label.command()
@click.argument("flip_id", metavar="ID")
@click.argument("verdict", type=click.Choice(VERDICTS, case_sensitive=False))
@click.argument("time", required=False)
@note_option
@config_option
def flip(flip_id: str, verdict: Verdict, time: str | None, note: str, config_path: Path) -> None:
    """Answer the flip with this ID, or `last`.

    \b
    wrong    the pump stayed as it was
    already  it was on the new source before
    moved    it switched at another TIME
    """
    from ..store import answers, flips

    if (time is None) == (verdict == "moved"):
        raise click.UsageError("TIME goes with `moved`, and only with that")
    with _store(config_path) as (db, now_ms, _):
        last = flips.last(db)
        if not (flip_id.isdecimal() or (flip_id == "last" and last)):
            raise InputError(f"there is no flip {flip_id!r}. `pondpower review --list` shows ids")
        found = flips.get(db, int(flip_id[:30])) if flip_id.isdecimal() else last[0]
        at_ms = answers.time_near(time, found.time_ms, now_ms) if time else None
        click.echo(answers.answer_flip(db, ORIGIN, found.id, verdict, at_ms, note).receipt())


@label.command()
@click.argument("label_id", metavar="[ID]", type=int, required=False)
@config_option
def undo(label_id: int | None, config_path: Path) -> None:
    """Take back your last label, or the one with this ID. Undoing an undo brings the label back."""
    from ..store import labels

    with _store(config_path) as (db, _, _):
        click.echo(labels.undo(db, ORIGIN, label_id).receipt())


@label.command("list")
@click.option("--count", default=20, type=click.IntRange(1, 10**6), help="How many.")
@config_option
def list_labels(count: int, config_path: Path) -> None:
    """Show your latest labels."""
    from ..store import labels

    with _store(config_path) as (db, _, _):
        for item in reversed(labels.latest(db, count)):
            mark = "" if item.standing or item.undoes else " (undone)"
            click.echo(
                f"{item.id:>5}  {item.kind:<8}{item.describe()}{mark}" + (f"  {item.note!r}" if item.note else "")
            )


@click.command()
@click.option("--list", "only_list", is_flag=True, help="Show the questions, and ask nothing.")
@click.option("--count", default=10, type=click.IntRange(1, 300), help="How many at most.")
@config_option
def review(only_list: bool, count: int, config_path: Path) -> None:
    """Answer the questions that teach the model the most."""
    from ..store.review import queue

    with _store(config_path) as (db, now_ms, data_dir):
        if not queue(db, data_dir, 1):
            click.echo("Nothing to review", err=True)
        elif only_list:
            for item in queue(db, data_dir, count):
                click.echo(f"{item.kind:<7}{item.id:<15}{spoken(item.at_ms / MILLI)}  {item.state.word:<8}{item.why}")
        else:
            for _ in range(count):
                waiting = queue(db, data_dir, 1)
                try:
                    if not waiting or not (given := _ask(db, waiting[0], now_ms)):
                        break
                    click.echo(given.receipt())
                except InputError as error:
                    click.echo(error, err=True)


def _ask(db: "Database", question: "Question", now_ms: int) -> "Label | None":
    from ..store import questions

    text, choices = questions.wording(db, question)
    click.echo(f"\n{text}\n({question.why})", err=True)
    for number, words in enumerate(choices.values(), 1):
        click.echo(f"  {number}  {words}", err=True)
    number = click.prompt("Answer, or 0 to stop", type=click.IntRange(0, len(choices)), err=True)
    if not number:
        return None
    choice = list(choices)[number - 1]
    when = click.prompt("When", err=True) if choice == "moved" else None
    return questions.answer(db, ORIGIN, question.kind, question.id, choice, now_ms, when)
