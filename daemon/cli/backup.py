"""`pondpower backup` and `restore`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import click

from ...drivers.errors import InputError, PondpowerError
from ..backup.archive import config_text, open_backup
from ..backup.restore import DAEMON_RUNS, restore_data
from ..backup.save import save_backup
from ..config import load_config
from ..datadir import is_held
from ..privileges import become_owner
from ..setup import config_backup
from ..store.database import FILE_NAME
from .options import config_option, read_config


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True))
@config_option
def backup(file: str, config_path: Path) -> None:
    """Save the database, models and config to a new zip FILE.

    The daemon may keep running. With - for FILE, it goes to standard output.
    """
    config, settings = load_config(config_path), config_backup.without_secrets(config_path)
    if not (config.data_dir / FILE_NAME).exists():
        raise InputError(f"{config.data_dir} has no database to back up")
    if file == "-":
        become_owner(config)
        whole = save_backup(config.data_dir, settings, sys.stdout.buffer)
    else:
        with _new_private_file(Path(file)) as out:
            become_owner(config)
            whole = save_backup(config.data_dir, settings, out)
        click.echo(f"Saved {file}", err=True)
    if not whole:
        click.echo("The database is damaged, so the backup has only what could be read. Keep earlier ones", err=True)


@click.command()
@click.argument("file", type=click.File("rb"))
@config_option
def restore(file: IO[bytes], config_path: Path) -> None:
    """Put a backup FILE in place of the stored data.

    Stop the daemon first. What was there is kept in a folder in `data_dir`. On a new installation, the backup's
    config is put in place too.
    """
    if config_path.exists() and is_held(load_config(config_path).data_dir):
        raise PondpowerError(DAEMON_RUNS)
    with open_backup(file) as archive:
        for note in config_backup.put_back(config_path, text) if (text := config_text(archive)) else []:
            click.echo(note, err=True)
        earlier, whole = restore_data(read_config(config_path).data_dir, archive)
    click.echo("Restored" + (f". What was there before is in {earlier}" if earlier else ""), err=True)
    if not whole:
        click.echo("The backup was of a damaged database, so this is only what could be read", err=True)


@contextmanager
def _new_private_file(path: Path) -> Iterator[IO[bytes]]:
    """Never over an earlier backup. Under sudo it belongs to the caller, who will want to copy it away."""
    if path.is_file() and not path.stat().st_size:
        path.unlink()  # all that a failed one left
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as out:
        if os.geteuid() == 0 and "SUDO_UID" in os.environ:
            with suppress(OSError):  # a USB stick's files have no owners
                os.fchown(out.fileno(), int(os.environ["SUDO_UID"]), -1)
        try:
            yield out
            out.flush()
            os.fsync(out.fileno())
        except BaseException:
            os.ftruncate(out.fileno(), 0)  # half a backup must not pass for one
            with suppress(OSError):
                path.unlink()
            raise
