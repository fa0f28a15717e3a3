"""The last problems that the daemon raised. Raspberry Pi OS keeps no journal across a reboot."""

import msgspec
from msgspec import Struct

from .database import Database, read_note, write_note

NOTE = "recent_problems"
KEPT = 20


class LoggedProblem(Struct):
    name: str
    evidence: str
    raised_s: float
    cleared_s: float | None = None


def recent(db: Database) -> list[LoggedProblem]:
    """Oldest first."""
    return msgspec.convert(read_note(db, NOTE) or [], list[LoggedProblem])


def record(db: Database, time_s: float, changes: dict[str, str | None]) -> None:
    """A change is a problem's new evidence, or None if it has cleared."""
    logged = recent(db)
    for name, evidence in changes.items():
        for problem in logged:
            if problem.name == name and problem.cleared_s is None:
                problem.cleared_s = time_s
        logged += [LoggedProblem(name, evidence, time_s)] if evidence else []
    while len(logged) > KEPT:  # one that keeps coming back must not push out the others
        names = [problem.name for problem in logged]
        del logged[names.index(max(names, key=names.count))]
    write_note(db, NOTE, msgspec.to_builtins(logged))
