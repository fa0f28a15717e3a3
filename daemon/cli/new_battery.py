"""`pondpower new-battery`: judge capacity afresh from a day."""

from datetime import date
from pathlib import Path

import click

from ...drivers.errors import InputError
from ..access import open_store
from ..clock import daemon_time_s
from ..reports.dates import parse_day
from ..store import batteries
from .options import config_option, read_config


@click.command("new-battery")
@click.argument("text", metavar="[DATE]", required=False)
@config_option
@click.option("--undo", is_flag=True, help="Take back the mark of that date, or else the latest.")
def new_battery(text: str | None, config_path: Path, undo: bool) -> None:
    """Say that a new battery was fitted, today or on a date such as 2027-01-31.

    Its capacity is then compared with its own early days, and no longer with the old battery's.
    """
    data_dir = read_config(config_path).data_dir
    today = date.fromtimestamp(daemon_time_s(data_dir))
    day = parse_day(text, today) if text else None
    with open_store(data_dir) as db:
        if not undo:
            day = day or today
            batteries.mark(db, day)
            click.echo(f"Marked a new battery on {day}. `pondpower new-battery {day} --undo` takes that back")
            return
        marked = [one for one in batteries.fitted(db) if day in (one, None)]
        if not marked:
            raise InputError(f"no new battery is marked{f' on {day}' if day else ''}")
        batteries.unmark(db, marked[-1])
        click.echo(f"Took back the new battery of {marked[-1]}")
