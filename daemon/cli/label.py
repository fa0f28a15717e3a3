"""`pondpower label`: say what fed the pump."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from ...drivers.durations import DAY_S
from ...drivers.errors import InputError
from ...drivers.reading import State
from ..access import open_store
from ..clock import daemon_time_s
from ..control import ask_daemon, why_no_answer
from ..datadir import is_held
from ..labelling import answers, present
from ..labelling.answers import LONG_STRETCH_S, label_now, label_stretch
from ..labelling.steps import SNAP_S
from ..labelling.verdict import VERDICTS, Verdict
from ..store import flips, labels, undo
from ..store.database import Database
from ..store.timeline import STATES
from ..times import duration, parse_time, spoken
from .options import config_option, read_config

ORIGIN = "cli"
LONG_AGO_S = 300 * DAY_S  # an older stretch may have a mistyped year
state_argument = click.argument(
    "state",
    type=click.Choice(["battery", "grid"], case_sensitive=False),
    callback=lambda *given: State[given[2].upper()],
)
note_option = click.option("--note", default="", help="A remark to keep with it.")


@contextmanager
def _store(config_path: Path) -> Iterator[tuple[Database, float]]:
    """The store, and the time."""
    data_dir = read_config(config_path).data_dir
    with open_store(data_dir) as db:
        yield db, daemon_time_s(data_dir)


@click.group()
def label() -> None:
    """Say what really fed the pump. Times are local."""


@label.command()
@state_argument
@note_option
@config_option
def now(state: State, note: str, config_path: Path) -> None:
    """The pump is on this source now. The daemon publishes that at once, and the model goes on from there."""
    data_dir = read_config(config_path).data_dir
    with open_store(data_dir) as db:
        now_s = daemon_time_s(data_dir)
        made = label_now(db, ORIGIN, state, now_s, note, running=is_held(data_dir))
        click.echo(made.receipt())
    if made.stretches[-1].end_s > now_s + 1:
        click.echo("The readings do not show that yet, so the label covers the next five minutes", err=True)
    if status := ask_daemon(data_dir):
        click.echo(present.outcome(state.word, status.source), err=True)
    else:
        click.echo(f"The daemon is {why_no_answer(data_dir)}, so nothing has been published yet", err=True)


@label.command()
@click.argument("start")
@click.argument("end")
@click.argument("state", type=click.Choice(list(STATES), case_sensitive=False))
@click.option("--exact", is_flag=True, help="Keep the times as given.")
@note_option
@config_option
def stretch(start: str, end: str, state: str, exact: bool, note: str, config_path: Path) -> None:
    """It was on this source, or stopped, from START to END, as in: stretch 23:00 05:00 grid

    Each end moves to a step in the current, if there is one within 15 minutes. This is how to fix a missed flip.
    """
    with _store(config_path) as (db, now_s):
        start_s, end_s = _stretch_times(start, end, now_s)
        odd = start_s < end_s <= now_s + SNAP_S and (end_s - start_s > LONG_STRETCH_S or now_s - start_s > LONG_AGO_S)
        extent = f"{duration(end_s - start_s)}, starting on {spoken(start_s)}"
        at_terminal = bool(sys.stdin and sys.stdin.isatty())
        if odd and at_terminal:
            click.confirm(f"This would label {extent}. Are the month and the year right?", abort=True, err=True)
        click.echo(label_stretch(db, ORIGIN, STATES[state], start_s, end_s, now_s, note, snap=not exact).receipt())
    if odd and not at_terminal:
        click.echo(f"That labels {extent}. If a date was mistyped, run `pondpower label undo`", err=True)


def _stretch_times(start: str, end: str, now_s: float) -> tuple[float, float]:
    """Bare times of day mean the last such stretch that has ended."""
    start_s = parse_time(start, now_s)
    end_s = parse_time(end, now_s, after_s=start_s)
    # Only a bare time of day depends on `after_s`.
    if end_s > now_s + SNAP_S and parse_time(start, now_s, after_s=now_s) != start_s:
        return answers.time_near(start, start_s - DAY_S, now_s), parse_time(end, now_s)
    return start_s, end_s


@label.command()
@click.argument("flip_id", metavar="ID")
@click.argument("verdict", type=click.Choice(VERDICTS, case_sensitive=False))
@click.argument("time", required=False)
@note_option
@config_option
def flip(flip_id: str, verdict: Verdict, time: str | None, note: str, config_path: Path) -> None:
    """Answer the flip with this ID, or the `last` that the model made.

    \b
    wrong    the pump stayed as it was
    already  it was on the new source before
    moved    it switched at another TIME
    stopped  the pump was not running, until the next flip
    """
    if (time is None) == (verdict == "moved"):
        raise click.UsageError("TIME goes with `moved`, and only with that")
    with _store(config_path) as (db, now_s):
        last = flips.last_detected(db)
        if flip_id == "last" and not last:
            raise InputError("there has been no flip yet")
        if not (flip_id.isdecimal() or flip_id == "last"):
            raise InputError(f"there is no flip {flip_id!r}. Write `last`, or an id from `pondpower export flips`")
        found = flips.get(db, int(flip_id[:30])) if flip_id.isdecimal() else last[0]
        at_s = answers.time_near(time, found.time_s, now_s) if time else None
        click.echo(answers.answer_flip(db, ORIGIN, found.id, verdict, at_s, note).receipt())


@label.command("undo")
@click.argument("label_id", metavar="[ID]", type=int, required=False)
@config_option
def undo_label(label_id: int | None, config_path: Path) -> None:
    """Take back your last label or import's label, or the one with this ID.

    An answer that it replaced comes back. Undoing an undo brings the label back.
    """
    with _store(config_path) as (db, _):
        click.echo(undo.take_back(db, ORIGIN, label_id).receipt())


@label.command("list")
@click.option("--count", default=20, type=click.IntRange(1, 10**6), help="How many.")
@config_option
def list_labels(count: int, config_path: Path) -> None:
    """Show your latest labels, and those of imports."""
    with _store(config_path) as (db, _):
        for item in reversed(labels.listed(db, count)):
            mark = "" if item.standing or item.undoes else " (undone)"
            kind = "import" if item.origin == "import" and not item.undoes else item.kind
            click.echo(f"{item.id:>5}  {kind:<8}{item.describe()}{mark}" + (f"  {item.note!r}" if item.note else ""))
