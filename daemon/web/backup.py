"""The backup as a download. It is first made whole in a nameless file, so that a failure can be explained."""

import logging
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import date
from pathlib import Path
from typing import IO

from flask import Response, send_file
from werkzeug.exceptions import ServiceUnavailable

from ...drivers.errors import ConfigError, StoreError
from ..backup.save import save_backup
from ..config import Config, load_config
from ..datadir import has_room, is_held, job_folder
from ..setup.config_backup import without_secrets
from ..store.replacement import size_on_disk

log = logging.getLogger(__name__)

TURN_WAIT_S = 60.0
ON_DISK = Path("/var/tmp")  # where /tmp may be held in memory
BUSY = "Another backup is running, or a restore. Try again in a minute"

_making = threading.Lock()
_queue = threading.BoundedSemaphore(3)  # each that waits holds one of the server's threads


def download(config: Config, config_path: Path) -> Response:
    settings, lacks = _settings(config_path)
    with _turn(config.data_dir), ExitStack() as stack:
        spool = stack.enter_context(_spool(config.data_dir))
        lacks += save_backup(config.data_dir, settings, spool)
        size = spool.tell()
        spool.seek(0)
        name = f"{config.name}-backup-{date.today()}{'-incomplete' if lacks else ''}.zip"
        response = send_file(spool, "application/zip", as_attachment=True, download_name=name, conditional=False)
        stack.pop_all()  # the server closes it
    for note in lacks:
        log.warning("%s: %s", name, note)
    response.content_length = size
    response.headers["Cache-Control"] = "no-store"
    return response


def _settings(config_path: Path) -> tuple[str | None, list[str]]:
    """A config that was spoilt after the page started must not cost the owner their data."""
    try:
        load_config(config_path)
        return without_secrets(config_path), []
    except ConfigError as error:
        return None, [f"Left out the config, because of {error}"]


@contextmanager
def _turn(data_dir: Path) -> Iterator[None]:
    """After a double tap the browser listens only to the second request, so that one waits and is not refused."""
    with ExitStack() as stack:
        for lock, wait_s in ((_queue, 0), (_making, TURN_WAIT_S)):
            if not lock.acquire(timeout=wait_s):
                raise ServiceUnavailable(BUSY, retry_after=60)
            stack.callback(lock.release)
        if has_room(data_dir, 0) and is_held(job_folder(data_dir, "backup")):
            raise ServiceUnavailable(BUSY, retry_after=60)
        yield


def _spool(data_dir: Path) -> IO[bytes]:
    """With room for the zip and the copies that it is made from, so that the daemon is never left without."""
    needed = 3 * size_on_disk(data_dir)
    if not (roomy := [folder for folder in (data_dir, ON_DISK) if has_room(folder, needed)]):
        raise StoreError(
            f"a download needs {needed / 1e6 + 1:.0f} MB free on the card. "
            "`pondpower backup` needs less, and can write to another disk"
        )
    return tempfile.TemporaryFile(dir=roomy[0])
