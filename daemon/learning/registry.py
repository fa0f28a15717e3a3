"""The models in `data_dir`: loading the one in use, promoting a new one, and rolling back.

They are files, so that they outlive a damaged database.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...drivers.errors import InputError, ModelError
from ...drivers.reading import MILLI, Measures
from ...models.modelfile import Model, load_model, save_model, shipped_model
from ..control import Request, ask_daemon
from ..datadir import is_held, make_data_dir, sole_use
from ..times import short_day
from .model_history import FOLDER, Entry, History, Range, finish_restore, read_history, write_history

JOB = "retrain"

BUSY = "a retrain is running, or a restore. Try again when it has finished"
LEARNING = "it is still learning this kind of sensor. That takes two or three days of readings, and needs no labels"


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
        entries = read_history(data_dir).promoted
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
    entries = [] if problem else read_history(data_dir).promoted
    if model.info.get("trained") == shipped_model().info["trained"]:  # or a stored copy of an earlier release's
        return "the shipped model"
    return f"your own model of {short_day(entries[-1].time_s)}" if entries else "an earlier model of your own"


def mismatch(data_dir: Path, model: Model, measures: Measures) -> str | None:
    """What to tell the owner if the model in use does not serve the sensor."""
    if model.serves(measures):
        return None
    if model.id == shipped_model().id:
        with suppress(ModelError):
            if read_history(data_dir).refused:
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
        found = read_history(data_dir)
        yield found
        write_history(data_dir, found)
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
