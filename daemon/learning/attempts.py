"""The last retrain that was begun. It is noted at its start, so that one that is killed leaves a trace."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from ...drivers.durable import write_durably
from ...drivers.errors import PondpowerError
from ..datadir import job_folder
from .model_history import Outcome
from .registry import JOB

FILE_NAME = "last-attempt.json"


class Attempt(Struct):
    """With neither an outcome nor an error, it is still running or it was killed."""

    started_s: float
    outcome: Outcome | None = None
    error: str | None = None

    @property
    def ended(self) -> bool:
        return bool(self.outcome or self.error)


def begin(data_dir: Path) -> Attempt:
    _write(data_dir, attempt := Attempt(time.time()))
    return attempt


def run(data_dir: Path, retrain: Callable[[], Outcome]) -> Outcome:
    attempt = begin(data_dir)
    try:
        attempt.outcome = retrain()
        return attempt.outcome
    except PondpowerError as error:
        attempt.error = str(error)
        raise
    except OSError as error:
        attempt.error = error.strerror
        raise
    finally:
        _write(data_dir, attempt)


def last(data_dir: Path, recorded: Outcome | None) -> Attempt | None:
    """`recorded` is the model history's. It is the later after a restore, or a kill in a retrain's last moment."""
    attempt = None
    with suppress(OSError, msgspec.DecodeError):
        attempt = msgspec.json.decode((job_folder(data_dir, JOB) / FILE_NAME).read_bytes(), type=Attempt)
    if recorded and (not attempt or attempt.started_s <= recorded.time_s <= time.time()):
        return Attempt(recorded.time_s, recorded)
    return attempt


def _write(data_dir: Path, attempt: Attempt) -> None:
    with suppress(OSError):  # on a full card the retrain fails too, and says why
        write_durably(job_folder(data_dir, JOB) / FILE_NAME, msgspec.json.encode(attempt))
