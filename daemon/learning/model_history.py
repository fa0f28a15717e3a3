"""The file that lists the models that were put in use or rolled back, and says how the last retrain ended."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Final, Literal

import msgspec
from msgspec import Meta, Struct

from ...drivers.durable import write_durably
from ...drivers.durations import DAY_S
from ...drivers.errors import ModelError, StoreError
from ...drivers.reading import MILLI
from ..store.database import open_database, read_note

FOLDER = "models"
HISTORY = "history.json"
FORMAT: Final = 2  # format 1 lacks only fields that have defaults
PAUSE_S = 30 * DAY_S
RESTORED, RESTORED_NOTE = "restored-{}.json", "restored_history"

Range = tuple[float, float]  # of time, without its end


class Scores(Struct):
    wrong_minutes: float
    false_flips: int
    missed: int


class Outcome(Struct):
    """A retrain's end. The scores are over `tested_hours` that neither model had trained on."""

    time_s: float
    promoted: bool
    reason: str
    last_label: int = 0
    tested_hours: float = 0
    current: Scores | None = None
    candidate: Scores | None = None
    started_from: str = ""  # the id of the pretrained weights, which an upgrade may change
    until_s: float = 0  # how far the history was settled
    readings: int = 0  # in the store

    @property
    def why(self) -> str:
        """The reason without its lead, which says what was true then."""
        return self.reason.split(": ", 1)[-1]


class Entry(Struct):
    id: Annotated[str, Meta(pattern=r"^\w{1,64}\Z")]
    time_s: float
    reason: str
    trained_ms: list[tuple[int, int]] = []  # the times that it learned from
    last_label: int = 0  # the newest that there was then
    replaced: str | None = None  # once rolled back: the id of the model before it, or "" for the shipped model

    @property
    def trained(self) -> list[Range]:
        return [(start_ms / MILLI, end_ms / MILLI) for start_ms, end_ms in self.trained_ms]


class History(Struct):
    format: Literal[1, 2] = FORMAT
    promoted: list[Entry] = []  # the last is in use; with none, the shipped model is
    rolled_back: list[Entry] = []
    outcome: Outcome | None = None
    chosen_s: float | None = None  # when the owner rolled back or named a file, if that choice still stands
    turned_s: float | None = None  # when a rollback was made or undone, if no model has been promoted since

    @property
    def in_use_since_s(self) -> float | None:
        """None for the shipped model from the start, and after a rollback in format 1, which noted no time."""
        last_s = self.promoted[-1].time_s if self.promoted else None
        overtaken = last_s and any(entry.time_s > last_s for entry in self.rolled_back)
        return self.turned_s or (None if overtaken else last_s)

    @property
    def refused(self) -> Entry | None:
        """The model that was rolled back last, if none has been put in use since. It can be brought back."""
        before = self.promoted[-1].id if self.promoted else ""
        return next((entry for entry in self.rolled_back[-1:] if entry.replaced == before), None)

    def paused_until_s(self, now_s: float) -> float | None:
        """Automatic retraining leaves the owner's choice alone for a while."""
        return self.chosen_s + PAUSE_S if self.chosen_s and abs(now_s - self.chosen_s) < PAUSE_S else None


def read_history(data_dir: Path) -> History:
    path = history_path(data_dir)
    try:
        return msgspec.json.decode(path.read_bytes(), type=History)
    except FileNotFoundError:
        return History()
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise ModelError(f"{path} cannot be read ({error}). Restore a backup, or remove it and retrain") from error


def write_history(data_dir: Path, changed: History) -> None:
    """The caller holds the registry."""
    changed.format = FORMAT
    write_durably(data_dir / FOLDER / HISTORY, msgspec.json.format(msgspec.json.encode(changed)))


def history_path(data_dir: Path) -> Path:
    """A restore puts its history beside the old one, and it counts from the moment that the database names it."""
    for restored in (data_dir / FOLDER).glob(RESTORED.format("*")):
        with suppress(StoreError), open_database(data_dir) as db:
            if restored.name == read_note(db, RESTORED_NOTE, str):
                return restored
    return data_dir / FOLDER / HISTORY


def finish_restore(data_dir: Path) -> None:
    """Tidy up after a restore, whether it finished or was cut short. The caller holds the registry."""
    if (path := history_path(data_dir)).name != HISTORY:
        path.replace(path.with_name(HISTORY))
    for abandoned in (data_dir / FOLDER).glob(RESTORED.format("*")):
        abandoned.unlink()


def last_change(data_dir: Path) -> int:
    """A number that changes with the history."""
    try:
        found = (data_dir / FOLDER / HISTORY).stat()
    except OSError:
        return 0
    return found.st_mtime_ns + found.st_ino
