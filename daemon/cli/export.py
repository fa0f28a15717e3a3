"""`pondpower export`: the logs on standard output."""

import sys
from pathlib import Path
from typing import Literal

import click

from ...drivers.files.writer import Format
from ..access import open_store
from ..reports import exports, savings
from ..reports.exports import Log
from ..times import parse_range
from .options import config_option, read_config


@click.command()
@click.argument("what", type=click.Choice(["flips", "samples", "labels", "days"]))
@config_option
@click.option("--since", metavar="TIME", help="Such as 2026-06-21, 'yesterday 23:00' or '2h ago'.")
@click.option("--until", metavar="TIME", help="Up to but not including this time.")
@click.option("--format", "format_", type=click.Choice(["csv", "jsonl"]), default="csv", help="CSV or JSON Lines.")
def export(
    what: Log | Literal["days"], config_path: Path, since: str | None, until: str | None, format_: Format
) -> None:
    """Print the stored flips, samples or labels, or a row for each day.

    In samples, `detected` is the model's answer and `state` is your label, so the file can be trained on or imported.
    """
    config = read_config(config_path)
    since_s, until_s = parse_range(since, until)
    if what == "days":
        with open_store(config.data_dir) as db:
            savings.follow_config(db, config)
        sys.stdout.buffer.writelines(exports.export_days(config, since_s, until_s, format_))
    else:
        sys.stdout.buffer.writelines(exports.export(config.data_dir, what, since_s, until_s, format_))
    sys.stdout.buffer.flush()
