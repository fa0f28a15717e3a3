"""`pondpower import`: add a file to the history."""

from itertools import chain
from pathlib import Path

import click
from tqdm import tqdm

from ...drivers.files.options import ReadOptions
from ...drivers.files.reader import stream_recording
from ..config import load_config
from ..datadir import make_data_dir
from ..privileges import become_owner
from ..reports.imports import import_days
from .options import config_option
from .reading_options import reading_options


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@config_option
@reading_options
def import_(file: Path, config_path: Path, reading: ReadOptions) -> None:
    """Add a CSV file of readings to the history.

    The model finds its flips, and a `state` column becomes labels. Times that are stored already are left as they
    are. The daemon can keep running.
    """
    config = load_config(config_path)
    make_data_dir(config.data_dir)
    days = stream_recording(file, reading, config.data_dir)
    first = next(days)  # reads the whole file, which may be somewhere that only the caller can reach
    become_owner(config)
    with tqdm(desc="Importing", unit=" readings", unit_scale=True, leave=False, disable=None) as bar:
        done = import_days(config.data_dir, file, chain([first], days), config.sensor.measures, bar.update)
    lines = [f"Added {done.added:,} readings and {done.flips:,} flips"]
    if done.already_stored:
        lines.append(f"Left out {done.already_stored:,} readings whose times are stored already")
    if done.labelled:
        lines.append(f"Labelled {done.labelled:,} readings, as label {done.label_id}")
    if done.overruled:
        lines.append(f"Kept your own labels on {done.overruled:,} readings where the file says otherwise")
    click.echo("\n".join(lines), err=True)
