"""`classify` beside a pandas and scikit-learn script, and how `import` and `export` grow with size.

Each figure is for a whole process, and times are CPU seconds. Run this file alone to print them.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPClassifier

SMALL_ROWS, WORKBOOK_ROWS, ROWS = 10_000, 50_000, 600_000
PONDPOWER = Path(sys.executable).with_name("pondpower")
CONFIG = 'data_dir = "{}"\n[sensor]\nkind = "simulated"\nmeasures = "net"\n'

# It writes each timestamp back as it came, which is the quickest that pandas can be.
PEER = """
import pickle, sys
import numpy as np, pandas as pd
model = pickle.load(open(sys.argv[2], "rb"))
table = (pd.read_excel if sys.argv[1].endswith(".xlsx") else pd.read_csv)(sys.argv[1])
times = pd.to_datetime(table.timestamp, utc=True, **({"unit": "s"} if table.timestamp.dtype.kind == "i" else {}))
inputs = np.column_stack([table.voltage, table.current, times.dt.hour + times.dt.minute / 60])
probability = model.predict_proba(inputs)[:, 1]
state = np.where(probability > 0.5, "battery", "grid")
pd.DataFrame({"timestamp": table.timestamp, "state": state, "probability": probability.round(3)}).to_csv(
    sys.stdout, index=False
)
"""

# A child inherits its parent's peak memory, so a small process in between does the measuring.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


def cost(*command):
    """CPU seconds and peak MiB."""
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    environment.pop("PYTHONUNBUFFERED", None)
    done = subprocess.run([sys.executable, "-c", MEASURE, *command], capture_output=True, env=environment, check=True)
    return tuple(map(float, done.stdout.split()))


def write_log(path, count, iso):
    """A reading a second: sun by day, a pump on the battery until evening, and noise."""
    random = np.random.default_rng(1)
    times = 1_750_032_000 + np.arange(count, dtype=np.int64)
    hours = times % 86400 / 3600
    states = (hours > 9) & (hours < 21)
    amps = np.maximum(12 * np.sin((hours - 6) / 12 * np.pi), 0) - 7.5 * states + random.normal(0, 0.05, count)
    volts = 26 + 0.08 * amps + random.normal(0, 0.01, count)
    with path.open("w") as file:
        file.write("timestamp,voltage,current,state\n")
        for start in range(0, count, 100_000):
            part = slice(start, start + 100_000)
            stamps = [f"{t}+00:00" for t in times[part].astype("M8[s]").astype(str)] if iso else times[part].tolist()
            columns = zip(stamps, volts[part].tolist(), amps[part].tolist(), states[part].tolist(), strict=True)
            file.writelines(f"{t},{v:.3f},{a:.2f},{s:d}\n" for t, v, a, s in columns)
    return np.column_stack([volts, amps, hours])[::100], states[::100]


def classify_rows(folder):
    log, book, peer_model = folder / "log.csv", folder / "log.xlsx", folder / "peer.pickle"

    def beside_the_peer(what, path):
        commands = [PONDPOWER, "classify", path], [sys.executable, "-c", PEER, path, peer_model]
        ours, peer = np.min([[cost(*command)[0] for command in commands] for _ in range(3)], axis=0).tolist()
        return f"classify, {what}", ours, peer, "s", "pandas and scikit-learn"

    for count, times in product((SMALL_ROWS, ROWS), ("Unix", "ISO")):
        inputs, states = write_log(log, count, iso=times == "ISO")
        with warnings.catch_warnings(action="ignore"):  # its speed does not depend on having converged
            peer_model.write_bytes(pickle.dumps(MLPClassifier((32, 16, 8), max_iter=5).fit(inputs, states)))
        yield beside_the_peer(f"{count:,} rows with {times} times", log)
    forecast, plain = (cost(PONDPOWER, "classify", log, *more)[0] for more in (["--forecast"], []))
    yield f"classify --forecast, {ROWS:,} rows", forecast, plain, "s", "classify alone"
    pd.read_csv(log, nrows=WORKBOOK_ROWS).to_excel(book, index=False)
    yield beside_the_peer(f"a workbook of {WORKBOOK_ROWS:,} rows", book)
    pd.read_csv(log, parse_dates=["timestamp"]).to_csv(log, index=False, date_format="%d/%m/%Y %H:%M:%S")
    yield beside_the_peer(f"{ROWS:,} rows with the day first", log)


def hindsight_rows(folder):
    costs = []
    for days in (1, 10, 40):
        write_log(folder / "log.csv", days * 86400, iso=False)
        costs.append(cost(PONDPOWER, "classify", folder / "log.csv", "--hindsight"))
    yield "classify --hindsight, a day at a reading a second", costs[0][0], 2, "s", "limit"
    yield "classify --hindsight, 40 days", costs[2][0], 4 * costs[1][0], "s", "four times 10 days"
    yield "classify --hindsight, 40 days, memory", costs[2][1], costs[1][1], "MiB", "10 days"


def growth_rows(folder):
    costs = {"import": [], "export samples": []}
    for count in (ROWS // 2, ROWS * 5):
        config = folder / "config.toml"
        config.write_text(CONFIG.format(f"data-{count}"))
        write_log(folder / "log.csv", count, iso=False)
        costs["import"].append(cost(PONDPOWER, "import", folder / "log.csv", "--config", config))
        costs["export samples"].append(cost(PONDPOWER, "export", "samples", "--config", config))
    for name, ((small_s, small_mib), (large_s, large_mib)) in costs.items():
        yield f"{name}, {ROWS * 5:,} rows", large_s, 10 * small_s, "s", "ten times a tenth of the rows"
        yield f"{name}, {ROWS * 5:,} rows, memory", large_mib, small_mib, "MiB", "a tenth of the rows"


def rows():
    """Tuples of (what, ours, peer, unit, peer_name)."""
    with tempfile.TemporaryDirectory() as name:
        return [*classify_rows(Path(name)), *hindsight_rows(Path(name)), *growth_rows(Path(name))]


if __name__ == "__main__":
    for what, ours, peer, unit, peer_name in rows():
        print(f"{what}: {ours:.2f} {unit}; {peer_name}: {peer:.2f} {unit}")
