"""Long jobs on a year's store: retraining, backup, and whether they delay the daemon."""

import subprocess
import tempfile
import threading
import time
import urllib.request
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from brokers import free_port
from daemon_speed import delays_ms, running
from daemons import PONDPOWER
from file_speed import cost
from page_speed import build_store

from pondpower.daemon.access import open_store
from pondpower.daemon.learning import model_history, registry
from pondpower.daemon.store import hindsight, labels, timeline
from pondpower.daemon.store.database import transaction
from pondpower.daemon.web.token import read_token
from pondpower.drivers.durations import DAY_S
from pondpower.drivers.simulator.plant import START_S
from pondpower.models.modelfile import shipped_model

BUSY_FLIPS = 40


def label_everything(data_dir):
    """As a truth topic would: the most that a retrain can be given."""
    with open_store(data_dir) as db, transaction(db):
        for start_s, end_s, state in timeline.corrected(db).stretches():
            for hour_s in range(round(start_s), round(end_s), 3600):
                labels.append(db, "truth", "stretch", [(hour_s, min(hour_s + 3600, end_s), state)])


def settling_cost(config_path, days):
    """The daemon's own job, with the last days to settle and no retrain due."""
    quiet = config_path.with_name("quiet.toml")
    quiet.write_text(config_path.read_text() + "[learning]\nautomatic = false\n")
    with open_store(config_path.with_name("data")) as db, transaction(db):
        hindsight.forget(db, START_S - days * DAY_S, START_S)
    return cost(PONDPOWER, "retrain", "--automatic", "--config", quiet)


def retrain_cost(config_path):
    """From a poor model, so that the trials win and every step is run."""
    data_dir, shipped = config_path.with_name("data"), shipped_model()
    poor = replace(shipped, network=shipped.network.with_weights(shipped.network.weights / 2))
    with registry.changing(data_dir) as held:
        registry.promote(data_dir, held, poor, "", [])
    found = cost(PONDPOWER, "retrain", "--config", config_path)
    assert model_history.read_history(data_dir).outcome.promoted
    return found


def worst_delay_ms(data_dir):
    """From a reading at the pty to `source` at a subscriber, while the page, a retrain, an export and a backup run."""
    port, done = free_port(), threading.Event()
    with running(data_dir, f'[web]\nlisten = "127.0.0.1:{port}"') as (daemon, _, subscriber):

        def command(*words):
            subprocess.run([PONDPOWER, *words, "--config", daemon.config], stdout=subprocess.DEVNULL, check=True)

        def retrain():
            command("label", "now", "grid")
            command("retrain")

        def browse():
            headers = {"Authorization": f"Bearer {read_token(data_dir)}"}
            for route in ("", "history?span=year", "review", "savings"):
                with suppress(urllib.error.URLError):  # until it listens
                    urllib.request.urlopen(urllib.request.Request(f"http://127.0.0.1:{port}/{route}", headers=headers))

        def repeat(job):
            while not done.is_set():
                job()
                time.sleep(0.01)

        jobs = [
            retrain,
            browse,
            lambda: command("export", "samples", "--until", "2025-08-01"),
            lambda: command("backup", "-"),
        ]
        threads = [threading.Thread(target=repeat, args=[job]) for job in jobs]
        with subprocess.Popen([PONDPOWER, "web", "--config", daemon.config], stderr=subprocess.DEVNULL) as web:
            try:
                for thread in threads:
                    thread.start()
                return max(delays_ms(daemon, subscriber, lambda flips: flips < BUSY_FLIPS)[0])
            finally:
                done.set()
                for thread in threads:
                    thread.join()
                web.terminate()


def rows():
    with tempfile.TemporaryDirectory() as name:
        year, tenth = build_store(Path(name, "year"), 365), build_store(Path(name, "tenth"), 36)
        large, small = (cost(PONDPOWER, "backup", path.with_name("b.zip"), "--config", path) for path in (year, tenth))
        restore = cost(PONDPOWER, "restore", year.with_name("b.zip"), "--config", year)
        first, daily = (settling_cost(year, days) for days in (365, 4))
        answers = retrain_cost(year)
        label_everything(year.with_name("data"))
        truth = retrain_cost(year)
        delay_ms = worst_delay_ms(year.with_name("data"))
    return [
        ("`backup` of a year, CPU", large[0], small[0] * 10, "s", "ten times a tenth of it"),
        ("`backup` of a year, peak resident", large[1], small[1], "MiB", "a tenth of it"),
        ("`restore` of a year, CPU", restore[0], large[0], "s", "its backup"),
        ("The daily job on a year, CPU", daily[0], 10, "s", "limit"),
        ("The same, peak resident", daily[1], 150, "MiB", "limit"),
        ("Settling a whole year for the first time, CPU", first[0], daily[0], "s", "the daily job"),
        ("The same, peak resident", first[1], 150, "MiB", "limit"),
        ("`retrain` on a year with every fifth flip answered, CPU", answers[0], 30, "s", "limit"),
        ("The same, peak resident", answers[1], 150, "MiB", "limit"),
        ("`retrain` on a year that is all labelled, CPU", truth[0], 30, "s", "limit"),
        ("The same, peak resident", truth[1], 150, "MiB", "limit"),
        ("Longest delay of a sample beside page, retrain, export and backup", delay_ms, 100, "ms", "limit"),
    ]
