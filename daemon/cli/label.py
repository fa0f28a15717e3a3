"""`pondpower label`: say what fed the pump."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from ...drivers.errors import InputError
from ...drivers.reading import MILLI, State
from ..control import catch_up
from ..labelling import answers
from ..labelling.answers import label_now, label_stretch
from ..labelling.steps import SNAP_MS
from ..labelling.verdict import VERDICTS, Verdict
from ..store import flips, labels
from ..store.database import Database, open_store
from ..times import parse_time
from .options import config_option, read_config

ORIGIN = "cli"
state_argument = click.argument(
    "state",
    type=click.Choice(["battery", "grid"], case_sensitive=False),
    callback=lambda *given: State[given[2].upper()],
)
note_option = click.option("--note", default="", help="A remark to keep with it.")


@contextmanager
def _store(config_path: Path) -> Iterator[tuple[Database, int, Path]]:
    """The store with the daemon's latest samples in it, the time in milliseconds, and `data_dir`."""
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
    with _store(config_path) as (db, _, _):
        click.echo(labels.undo(db, ORIGIN, label_id).receipt())


@label.command("list")
@click.option("--count", default=20, type=click.IntRange(1, 10**6), help="How many.")
@config_option
def list_labels(count: int, config_path: Path) -> None:
    """Show your latest labels."""
    with _store(config_path) as (db, _, _):
        for item in reversed(labels.latest(db, count)):
            mark = "" if item.standing or item.undoes else " (undone)"
            click.echo(
                f"{item.id:>5}  {item.kind:<8}{item.describe()}{mark}" + (f"  {item.note!r}" if item.note else "")
            )
