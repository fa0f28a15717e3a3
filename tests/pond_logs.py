"""Small recorded files and configs, for the tests of files in and out."""

import csv
import io

import numpy as np

from pondpower.daemon.reports.imports import import_days
from pondpower.drivers.files.reader import stream_recording

START_S = 1_750_031_400  # ten minutes before a midnight in UTC, where files are cut into days
STEP_S = 2
SPELL = 600  # rows between switches


def write_log(path, rows=range(3000), labelled=True):
    """A night on which a 7 A pump goes on and off the battery. A row has the same values in every file."""
    noise = np.random.default_rng(0).normal(0, 0.02, max(rows) + 1)
    lines = ["timestamp,voltage,current,state"]
    for row in rows:
        state = row // SPELL % 2
        volts, amps = 26.5 - 0.4 * state + noise[row] / 4, -0.1 - 7 * state + noise[row]
        lines.append(f"{START_S + STEP_S * row},{volts:.4f},{amps:.4f},{state if labelled else ''}")
    path.write_text("\n".join(lines) + "\n")
    return path


def write_config(folder, file="log.csv", more=""):
    folder.mkdir(exist_ok=True)
    path = folder / "config.toml"
    path.write_text(f'data_dir = "data"\n[sensor]\nkind = "replay"\nmeasures = "net"\nfile = "{file}"\n{more}')
    return path


def records(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def import_file(data_dir, path):
    return import_days(data_dir, path, stream_recording(path), "net")
