"""The other commands as whole processes, on a year's store beside a week's, and on large and small files."""

import os
import sys
import tempfile
from pathlib import Path

import pandas as pd
from file_speed import PONDPOWER, cost, write_log
from page_speed import START_S, build_store
from phones import Phone

from pondpower.daemon.notify.job import Job, Task
from pondpower.daemon.notify.messages import Message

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
    "export days",
    "login",
)
ROWS = 3 * 86400
TABLE_ROWS = 34

# What `evaluate` does with a table: four networks, each also scored on five groups of rows that are held out.
TABLE_PEER = """
import sys, warnings
import pandas as pd
from sklearn.linear_model import Perceptron
from sklearn.model_selection import cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
warnings.simplefilter("ignore")
table = pd.read_csv(sys.argv[1])
inputs, states = table[["voltage", "current"]].to_numpy(), table.state.to_numpy()
layers = [(32,), (32, 16), (32, 16, 8)]
for network in [Perceptron(), *(MLPClassifier(sizes, max_iter=2000, random_state=0) for sizes in layers)]:
    model = make_pipeline(StandardScaler(), network)
    print(model.fit(inputs, states).score(inputs, states), cross_val_score(model, inputs, states).mean())
"""


def table_rows(folder):
    table = folder / "table.csv"
    write_log(table, 86400, iso=False)
    pd.read_csv(table, index_col="timestamp").sample(TABLE_ROWS, random_state=0).to_csv(table, index=False)
    ours, peer = cost(PONDPOWER, "evaluate", table)[0], cost(sys.executable, "-c", TABLE_PEER, table)[0]
    yield f"`evaluate`, a table of {TABLE_ROWS} rows", ours, peer, "s", "scikit-learn"
    for words in (["train", "--out", folder / "m"], ["plot", "--out", folder / "p.png"]):
        yield f"`{words[0]}`, the same table", cost(PONDPOWER, *words, table)[0], 5, "s", "limit"


def notification_row():
    with Phone() as phone:
        before_s = os.times().children_user + os.times().children_system
        Job("sender", [Task(phone.url, [Message("Title", "Text", "info")])]).finish()
        ours = os.times().children_user + os.times().children_system - before_s
        peer = cost(PONDPOWER.with_name("apprise"), "--title", "Title", "--body", "Text", phone.url)[0]
        assert len(phone.messages) == 2
    return "Sending a notification", ours, peer, "s", "Apprise's own command"


def rows():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        stores = [build_store(folder / f"{days}", days) for days in (365, 7)]
        yield "`--help`", cost(PONDPOWER, "--help")[0], cost(PONDPOWER, "--version")[0], "s", "`--version`"
        for words in ON_A_STORE:
            year, week = (cost(PONDPOWER, *words.split(), "--config", path)[0] for path in stores)
            yield f"`{' '.join(words.split()[:2])}`, on a year's store", year, week, "s", "a week's store"
        for words in (["plot", "--out", folder / "p.png"], ["evaluate"]):
            year, week = (cost(PONDPOWER, *words, "--config", path) for path in stores)
            yield f"`{words[0]}`, on a year's store", year[0], week[0], "s", "a week's store"
            yield "The same, peak resident", year[1], week[1], "MiB", "a week's store"
        yield notification_row()
        yield from table_rows(folder)
        for count in (ROWS, 10 * ROWS):
            write_log(folder / f"{count}.csv", count, iso=False)
        for words in (["train", "--out", folder / "m"], ["evaluate"], ["plot", "--out", folder / "p.png"]):
            large, small = (cost(PONDPOWER, *words, folder / f"{count}.csv")[0] for count in (10 * ROWS, ROWS))
            yield f"`{words[0]}`, 30 days at 1 Hz", large, small * 10, "s", "ten times three days"
