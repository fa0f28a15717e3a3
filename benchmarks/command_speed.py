"""The other commands as whole processes, on a year's store beside a week's, and on large and small files."""

import tempfile
from pathlib import Path

from file_speed import PONDPOWER, cost, write_log
from page_speed import START_S, build_store

ON_A_STORE = (
    "status",
    "report",
    "review --list",
    "label flip last right",
    f"label stretch {START_S - 7200:.0f} {START_S - 3600:.0f} grid",
    "label undo",
    "models",
    "export flips",
    "export labels",
)
ROWS = 3 * 86400


def rows():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        stores = [build_store(folder / f"{days}", days) for days in (365, 7)]
        yield "`--help`", cost(PONDPOWER, "--help")[0], cost(PONDPOWER, "--version")[0], "s", "`--version`"
        for words in ON_A_STORE:
            year, week = (cost(PONDPOWER, *words.split(), "--config", path)[0] for path in stores)
            yield f"`{' '.join(words.split()[:2])}`, on a year's store", year, week, "s", "a week's store"
        for count in (ROWS, 10 * ROWS):
            write_log(folder / f"{count}.csv", count, iso=False)
        for words in (["train", "--out", folder / "m"], ["evaluate"], ["plot", "--out", folder / "p.png"]):
            large, small = (cost(PONDPOWER, *words, folder / f"{count}.csv")[0] for count in (10 * ROWS, ROWS))
            yield f"`{words[0]}`, 30 days at 1 Hz", large, small * 10, "s", "ten times three days"
