"""`pondpower backup` and `restore`."""

import os
import sys
from pathlib import Path
from typing import IO

import click

from ...drivers.errors import InputError
from ..backup import back_up, restore_backup
from ..config import load_config
from ..privileges import become_owner
from ..store.database import FILE_NAME
from .options import config_option, read_config


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True))
@config_option
def backup(file: str, config_path: Path) -> None:
    """Save the database and models to a new zip FILE.

    The daemon may keep running. With - for FILE, it goes to standard output.
    """
    config = load_config(config_path)
    if not (config.data_dir / FILE_NAME).exists():
        raise InputError(f"{config.data_dir} has no database to back up")
    if file == "-":
        become_owner(config)
        back_up(config.data_dir, sys.stdout.buffer)
        return
    with Path(file).open("xb") as out:  # never over an earlier backup
        become_owner(config)
        try:
            back_up(config.data_dir, out)
            out.flush()
            os.fsync(out.fileno())
        except BaseException:
            os.ftruncate(out.fileno(), 0)  # half a backup must not pass for one
            raise
    click.echo(f"Saved {file}", err=True)


@click.command()
@click.argument("file", type=click.File("rb"))
@config_option
def restore(file: IO[bytes], config_path: Path) -> None:
    """Put a backup FILE in place of the stored data.

    Stop the daemon first. What was there is moved to a folder in `data_dir`, not deleted.
    """
    earlier = restore_backup(read_config(config_path).data_dir, file)
    click.echo("Restored" + (f". What was there before is in {earlier}" if earlier else ""), err=True)
