"""Putting stored times right, once a clock that was wrong has been set."""

from typing import NamedTuple

from ...drivers.reading import MILLI
from . import hindsight, rebuild, samples
from .blocks import pack
from .database import Database
from .units import to_ms


class ClockStep(NamedTuple):
    """The clock moved by `by_s`, and was wrong by as much in these runs."""

    first_run: int
    last_run: int
    by_s: float
    clock_set: bool


def correct(db: Database, step: ClockStep, after_label_id: int) -> None:
    """Move what some runs stored, and the labels given to it meanwhile, by the step that the clock has made."""
    runs, by_ms = (step.first_run, step.last_run), to_ms(step.by_s)
    db.execute("UPDATE blocks SET clock_set = ? WHERE run BETWEEN ? AND ?", (step.clock_set, *runs))
    db.execute(
        "UPDATE flips SET clock_set = ?, time_ms = time_ms + ? WHERE run BETWEEN ? AND ?",
        (step.clock_set, by_ms, *runs),
    )
    if by_ms and (was := _move_samples(db, runs, by_ms)):
        values = (by_ms, after_label_id, *was)
        db.execute("UPDATE labels SET at_ms = at_ms + ?1 WHERE id > ?2 AND at_ms BETWEEN ?3 AND ?4", values)
        db.execute(
            "UPDATE stretches SET start_ms = start_ms + ?1, end_ms = end_ms + ?1 "
            "WHERE label_id > ?2 AND end_ms > ?3 AND start_ms <= ?4",
            values,
        )


def _move_samples(db: Database, runs: tuple[int, int], by_ms: int) -> tuple[int, int] | None:
    """Returns where they were."""
    start_ms, end_ms = db.execute(
        "SELECT min(start_ms), max(end_ms) FROM blocks WHERE run BETWEEN ? AND ?", runs
    ).fetchone()
    if start_ms is None:
        return None
    for block in samples.load(db, db.execute("SELECT id FROM blocks WHERE run BETWEEN ? AND ?", runs).fetchall()):
        block.samples.time_ms[:] += by_ms
        db.execute(
            "UPDATE blocks SET start_ms = start_ms + ?1, end_ms = end_ms + ?1, data = ?2 WHERE id = ?3",
            (by_ms, pack(block.samples), block.id),
        )
    db.execute(
        "UPDATE spans SET start_ms = start_ms + ?1, end_ms = end_ms + ?1 WHERE run BETWEEN ?2 AND ?3", (by_ms, *runs)
    )
    for moved_ms in (0, by_ms):
        touched_s = (start_ms + moved_ms) / MILLI, (end_ms + moved_ms) / MILLI
        rebuild.summaries_of(db, *touched_s)
        hindsight.forget(db, *touched_s)
    return start_ms, end_ms
