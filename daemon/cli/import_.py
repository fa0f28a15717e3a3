"""`pondpower import`: add a file to the history."""

from pathlib import Path

import click
from tqdm import tqdm

from ...drivers.files.options import ReadOptions
from ...drivers.files.sign import open_checked
from ...drivers.reading import Measures
from ..access import open_store
from ..config import load_config
from ..datadir import make_data_dir
from ..privileges import become_owner
from ..reports.imports import import_days
from ..reports.savings import follow_config
from .options import config_option
from .reading_options import measures_option, reading_options, unless_net


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@config_option
@measures_option("the config's")
@reading_options
def import_(file: Path, config_path: Path, measures: Measures | None, reading: ReadOptions) -> None:
    """Add a CSV file or a workbook of readings to the history.

    The model finds its flips, and a `state` column becomes labels. Times that are stored already are left as they
    are. The daemon can keep running.
    """
    config = load_config(config_path)
    make_data_dir(config.data_dir)
    said, measures = measures or unless_net(config.sensor.measures), measures or config.sensor.measures
    with open_checked(file, reading, said, scratch_dir=config.data_dir) as log:
        become_owner(config)  # only now, since the file may be somewhere that only the caller can reach
        with open_store(config.data_dir) as db:
            follow_config(db, config)
        with tqdm(desc="Importing", unit=" readings", unit_scale=True, leave=False, disable=None) as bar:
            done = import_days(config.data_dir, file, log.days(keep_stopped=True), measures, bar.update)
    lines = [f"Added {done.added:,} readings and {done.flips:,} flips"]
    if done.already_stored:
        lines.append(f"Left out {done.already_stored:,} readings whose times are stored already")
    if done.impossible:
        lines.append(f"Left out {done.impossible:,} readings that no battery gives: wild ones, or under 2 V")
    if done.labelled:
        lines.append(f"Labelled {done.labelled:,} readings, as label {done.label_id}")
    if done.overruled:
        lines.append(f"Kept your own labels on {done.overruled:,} readings where the file says otherwise")
    click.echo("\n".join(lines), err=True)
