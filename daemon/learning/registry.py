"""The models in `data_dir`: which one is in use, the ones before it, and how the last retrain ended.

They are files, so that they outlive a damaged database.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Final, Literal

import msgspec
from msgspec import Meta, Struct

from ...drivers.durable import write_durably
from ...drivers.errors import InputError, ModelError, StoreError
from ...drivers.reading import MILLI, Measures
from ...models.modelfile import Model, load_model, save_model, shipped_model
from ..control import Request, ask_daemon
from ..datadir import is_held, make_data_dir, sole_use
from ..store.database import open_database, read_note
from ..times import DAY_S, short_day

FOLDER = "models"
HISTORY = "history.json"
FORMAT: Final = 2  # format 1 lacks only fields that have defaults
JOB = "retrain"
PAUSE_S = 30 * DAY_S
RESTORED, RESTORED_NOTE = "restored-{}.json", "restored_history"

BUSY = "a retrain is running, or a restore. Try again when it has finished"
LEARNING = "it is still learning this kind of sensor. That takes two or three days of readings, and needs no labels"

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


def history(data_dir: Path) -> History:
    path = history_path(data_dir)
    try:
        return msgspec.json.decode(path.read_bytes(), type=History)
    except FileNotFoundError:
        return History()
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise ModelError(f"{path} cannot be read ({error}). Restore a backup, or remove it and retrain") from error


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


def model_path(data_dir: Path, model_id: str) -> Path:
    return data_dir / FOLDER / f"{model_id}.model"


def load(data_dir: Path, entry: Entry | None) -> Model:
    return load_model(model_path(data_dir, entry.id)) if entry else shipped_model()


def load_if_sound(data_dir: Path, entry: Entry) -> list[Model]:
    with suppress(ModelError):
        return [load(data_dir, entry)]
    return []


def in_use(data_dir: Path) -> tuple[Model, str | None]:
    """The newest model that loads, and what was wrong with any newer one."""
    problem = None
    try:
        entries = history(data_dir).promoted
    except ModelError as error:
        entries, problem = [], str(error)
    for entry in reversed(entries):
        try:
            return load(data_dir, entry), problem
        except (ModelError, OSError) as error:
            problem = problem or f"{error}. An earlier model is in use"
    return shipped_model(), problem


def name_in_use(data_dir: Path) -> str:
    """For the owner, to whom an id means nothing."""
    model, problem = in_use(data_dir)
    entries = [] if problem else history(data_dir).promoted
    if model.info.get("trained") == shipped_model().info["trained"]:  # or a stored copy of an earlier release's
        return "the shipped model"
    return f"your own model of {short_day(entries[-1].time_s)}" if entries else "an earlier model of your own"


def mismatch(data_dir: Path, model: Model, measures: Measures) -> str | None:
    """What to tell the owner if the model in use does not serve the sensor."""
    if model.serves(measures):
        return None
    if model.id == shipped_model().id:
        with suppress(ModelError):
            if history(data_dir).refused:
                return "the model for this kind of sensor was rolled back. Undo the rollback, or retrain"
        return LEARNING
    return (
        f"the model in use is for a `{model.measures[0]}` sensor, not `{measures}`. "
        "Correct `sensor.measures`, or run `pondpower rollback`"
    )


@contextmanager
def holding(data_dir: Path) -> Iterator[None]:
    make_data_dir(data_dir)
    (data_dir / FOLDER).mkdir(exist_ok=True)
    with sole_use(data_dir / FOLDER, BUSY):
        finish_restore(data_dir)
        yield


@contextmanager
def changing(data_dir: Path) -> Iterator[History]:
    """Hold the registry. If the block ends well, save the history and tell the daemon."""
    with holding(data_dir):
        found = history(data_dir)
        yield found
        found.format = FORMAT
        write_durably(data_dir / FOLDER / HISTORY, msgspec.json.format(msgspec.json.encode(found)))
    ask_daemon(data_dir, Request.REFRESH)


def busy(data_dir: Path) -> bool:
    return is_held(data_dir / FOLDER)


def promote(
    data_dir: Path, held: History, model: Model, reason: str, trained: list[Range], last_label: int = 0
) -> None:
    """Inside `changing`. The file is whole on disk before the history names it."""
    save_model(model, model_path(data_dir, model.id))
    trained_ms = [(round(start_s * MILLI), round(end_s * MILLI)) for start_s, end_s in trained]
    held.promoted.append(Entry(model.id, time.time(), reason, trained_ms, last_label))
    held.chosen_s = held.turned_s = None


def roll_back(data_dir: Path, seen: int | None = None) -> str:
    """Go back to the model before the one in use. Returns what to tell the owner."""
    with _changing_as_seen(data_dir, seen) as held:
        if not held.promoted:
            raise InputError("the shipped model is in use, and there is none before it")
        held.rolled_back.append(entry := held.promoted.pop())
        entry.replaced = held.promoted[-1].id if held.promoted else ""
        held.chosen_s = held.turned_s = time.time()
    return f"Rolled back to {name_in_use(data_dir)}"


def undo_rollback(data_dir: Path, seen: int | None = None) -> str:
    with _changing_as_seen(data_dir, seen) as held:
        if not (entry := held.refused):
            raise InputError("there is no rollback to undo, or a newer model has been put in use since")
        load(data_dir, entry)
        held.promoted.append(held.rolled_back.pop())
        held.chosen_s = held.chosen_s if held.refused else None
        held.turned_s = time.time()
    return f"Undid the rollback: {name_in_use(data_dir)} is in use again"


@contextmanager
def _changing_as_seen(data_dir: Path, seen: int | None) -> Iterator[History]:
    """`seen` is how many promoted models the owner was shown."""
    with changing(data_dir) as held:
        if seen not in (None, len(held.promoted)):
            raise InputError("the model has changed since that page was shown")
        yield held
