"""Every page and route, `status` and `report`, on a year of readings at one a second beside a week of them.

Times are CPU milliseconds, the best of several. Run this file alone to print them.
"""

import math
import re
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from pondpower.daemon.access import open_store
from pondpower.daemon.cli.main import cli
from pondpower.daemon.config import load_config
from pondpower.daemon.learning.settling import settle_history
from pondpower.daemon.reports import battery
from pondpower.daemon.store import flips, labels, samples
from pondpower.daemon.store.blocks import Samples
from pondpower.daemon.store.database import transaction
from pondpower.daemon.web.app import create_app
from pondpower.daemon.web.token import read_token
from pondpower.drivers.reading import State
from pondpower.drivers.simulator.plant import POND, START_S
from pondpower.drivers.simulator.readings import simulate_days

DAY_MS = 86_400_000
SIMULATED_DAYS = 14
ANSWER_EVERY = 5
REPEATS = 9
CONFIG = """data_dir = "data"
[sensor]
kind = "simulated"
measures = "net"
[pump]
watts = [100, 100, 200, 200, 200, 200, 200, 200, 200, 200, 100, 100]
tariff = 0.08
system_cost = 400
"""
USE_THE_BATTERY = ["GET /", "GET refresh", "GET /days", "GET /api/status"]
ROUTES = [
    "/",
    "{refresh}",
    *(f"/history?span={span}" for span in ("hour", "day", "week", "month", "year")),
    "/history/switches?span=year",
    "/days",
    "/review",
    "/review/1",
    "/labels",
    "/model",
    "/savings",
    "/api/status",
    "/metrics",
    *(f"/api/{log}.csv?since={{last_day}}" for log in ("flips", "labels", "days")),
    "/api/samples.csv?since={last_hour}",
]


def build_store(folder, days, end_s=START_S):
    """Make a config and a store in `folder`, with `days` of a simulated pond up to `end_s`. Returns the config's path.

    A fortnight repeats, so that stores of any length end alike. Every fifth flip is answered, and all is settled.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.toml").write_text(CONFIG)
    pattern = [
        Samples.of(day.times % 86400, day.volts, day.amps, day.states, np.where(day.states, 0.99, 0.01))
        for day in simulate_days(POND, SIMULATED_DAYS)
    ]
    with open_store(folder / "data") as db, transaction(db):
        for number in range(-days, 0):
            day = Samples.join([pattern[number % SIMULATED_DAYS]])
            day.time_ms[:] += round(end_s * 1000) + number * DAY_MS
            _add_flips(db, samples.add(db, day, 1, 5))
    with open_store(folder / "data") as db:
        settle_history(db, "net", end_s)
    return folder / "config.toml"


def _add_flips(db, day):
    for row in np.flatnonzero(np.diff(day.detected)) + 1:
        time_s, volts, amps, state, probability = (day.table[:, row] / [1000, 1000, 1000, 1, 100]).tolist()
        before = (day.table[1:3, max(row - flips.LOOK_BACK, 0)] / 1000).tolist()
        number = flips.highest_id(db) + 1
        reading = volts, amps, probability
        flips.add(db, [flips.Flip(number, time_s, State(state), *reading, "simulated", "switch", *before, 1)])
        if number % ANSWER_EVERY == 0:
            sides = [(time_s - 3600, time_s, 1 - state), (time_s, time_s + 3600, state)]
            labels.append(db, "web", "right", sides, flip_id=number, at_s=time_s)


def jobs(config_path):
    config = load_config(config_path)
    client = create_app(config, config_path).test_client()
    headers = {"Authorization": f"Bearer {read_token(config.data_dir)}"}

    refresh = re.search('data-from="(.*?)"', client.get("/", headers=headers).text)[1]

    def get(route):
        address = route.format(last_day=START_S - 86400, last_hour=START_S - 3600, refresh=refresh)
        reply = client.get(address, headers=headers)
        assert reply.status_code == 200 and reply.data, route

    def label():
        form = {"start": START_S - 7200, "end": START_S - 3600, "state": "grid", "back": "/history"}
        assert "Saved" in client.post("/labels/stretch", data=form, headers=headers, follow_redirects=True).text

    def command(name):
        assert CliRunner().invoke(cli, [name, "--config", str(config_path)]).exit_code == 0, name

    pages = {"GET " + route.replace("{", "").replace("}", ""): partial(get, route) for route in ROUTES}
    pages["POST /labels/stretch, and its receipt"] = label
    return pages | {f"{name}, once started": partial(command, name) for name in ("status", "report")}


def cpu_ms(job):
    start_s = time.process_time()
    job()
    return (time.process_time() - start_s) * 1000


def compare(year_config, week_config, only=None):
    year, week = jobs(year_config), jobs(week_config)
    for what in only or year:
        ours, peer = np.min([(cpu_ms(year[what]), cpu_ms(week[what])) for _ in range(REPEATS)], axis=0).tolist()
        yield f"{what}, on a year's store", ours, peer, "ms", "a week's store"


def rows():
    """Tuples of (what, ours, peer, unit, peer_name)."""
    with tempfile.TemporaryDirectory() as name:
        stores = build_store(Path(name, "year"), 365), build_store(Path(name, "week"), 7)
        found = list(compare(*stores))
        for path in stores:
            with open_store(path.with_name("data")) as db:
                battery.health(db, "net", math.inf, keep=True)  # as a running daemon does once a day
        return found + [
            (f"{what}, with the battery assessed", *rest) for what, *rest in compare(*stores, USE_THE_BATTERY)
        ]


if __name__ == "__main__":
    for what, ours, peer, unit, peer_name in rows():
        print(f"{what}: {ours:.1f} {unit}; {peer_name}: {peer:.1f} {unit}")
