"""`pondpower export` and `import`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..times import parse_range
from .options import as_owner_with, config_option, read_config
from .reading_options import reading_options

if TYPE_CHECKING:
    from ...drivers.files.options import ReadOptions
    from ..store.exports import Log
    from ..tabular import Format


@click.command()
@click.argument("what", type=click.Choice(["flips", "samples", "labels"]))
@config_option
@click.option("--since", metavar="TIME", help="Such as 2026-06-21, 'yesterday 23:00' or '2h ago'.")
@click.option("--until", metavar="TIME", help="Up to but not including this time.")
@click.option("--format", "format_", type=click.Choice(["csv", "jsonl"]), default="csv", help="CSV or JSON Lines.")
def export(what: "Log", config_path: Path, since: str | None, until: str | None, format_: "Format") -> None:
    """Print the stored flips, samples or labels.

    In samples, `detected` is the model's answer and `state` is your label, so the file can be trained on or imported.
    """
    from ..store import exports

    data_dir = read_config(config_path).data_dir
    since_s, until_s = parse_range(since, until)
    sys.stdout.buffer.writelines(exports.export(data_dir, what, since_s, until_s, format_))
    sys.stdout.buffer.flush()


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@config_option
@reading_options
def import_(file: Path, config_path: Path, reading: "ReadOptions") -> None:
    """Add a CSV file of readings to the history.

    The model finds its flips, and a `state` column becomes labels. Times that are stored already are left as they
    are. The daemon can keep running.
    """
    from tqdm import tqdm

    from ..store.imports import import_file

    config = read_config(config_path, stay_root=True)
    with (
        as_owner_with(config, file) as readable,
        tqdm(desc="Importing", unit=" readings", unit_scale=True, leave=False, disable=None) as bar,
    ):
        done = import_file(config.data_dir, readable, reading, config.sensor.measures, bar.update)
    lines = [f"Added {done.added:,} readings and {done.flips:,} flips"]
    if done.already_stored:
        lines.append(f"Left out {done.already_stored:,} readings whose times are stored already")
    if done.labelled:
        lines.append(f"Labelled {done.labelled:,} readings, as label {done.label_id}")
    if done.overruled:
        lines.append(f"Kept your own labels on {done.overruled:,} readings where the file says otherwise")
    click.echo("\n".join(lines), err=True)
