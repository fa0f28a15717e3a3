"""Cuts the power while two backups are restored in turn, and a page is being polled. Needs root.

python benchmarks/power_cuts_in_restores.py [CUTS]
"""

import random
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from power_cuts import cut, mounted, new_image  # isort: skip

from stores import fill

from pondpower.daemon.access import open_store
from pondpower.daemon.cli.main import cli
from pondpower.daemon.config import load_config
from pondpower.daemon.learning import registry
from pondpower.daemon.reports.status import read_status
from pondpower.daemon.store import flips
from pondpower.daemon.store.integrity import is_sound
from pondpower.models.modelfile import shipped_model

DAYS = (20, 30)  # in each backup, which has two flips a day and a model that names this number


def command(config_path, *words):
    cli([*map(str, words), "--config", str(config_path)], standalone_mode=False)


def write_config(folder, data_dir):
    (folder / "config.toml").write_text(f'data_dir = "{data_dir}"\n[sensor]\nkind = "simulated"\nmeasures = "net"')
    return folder / "config.toml"


def make_backup(folder, days):
    with open_store(folder / str(days)) as db:
        fill(db, 24 * days, battery=[(24 * day + 6, 24 * day + 18) for day in range(days)])
    with registry.changing(folder / str(days)) as held:
        registry.promote(folder / str(days), held, replace(shipped_model(), info={"days": days}), "", [])
    command(write_config(folder, days), "backup", folder / f"{days}.zip")


def restore_for_ever(config_path):
    for days in cycle(DAYS):
        command(config_path, "restore", config_path.with_name(f"{days}.zip"))
        print(days, flush=True)
        for earlier in load_config(config_path).data_dir.glob("before-restore-*"):
            shutil.rmtree(earlier)


def poll_for_ever(config_path):
    while True:
        read_status(load_config(config_path))
        time.sleep(0.01)


def cut_restores(folder, cuts):
    for days in DAYS:
        make_backup(folder, days)
    chance, image, config = random.Random(1), new_image(folder / "card.img"), write_config(folder, "card/data")
    found = {"restores": 0, "mixed or damaged stores": 0}
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    for _ in range(cuts):
        with mounted(image, folder / "card"):
            running = [
                subprocess.Popen([sys.executable, __file__, job, config], **quiet) for job in ("restore", "poll")
            ]
            try:
                assert running[0].stdout.readline()
                time.sleep(chance.uniform(0, 1))
                assert all(process.poll() is None for process in running)
            finally:
                found["restores"] += 1 + len(cut(folder, image, running)[0])
        (folder / "cut.img").replace(image)
        with mounted(image, folder / "card") as card, open_store(card / "data") as db:
            days = registry.in_use(card / "data")[0].info.get("days", -1)
            found["mixed or damaged stores"] += not (is_sound(db) and len(flips.between(db)) == 2 * days)
    return found


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["restore", path]:
            restore_for_ever(Path(path))
        case ["poll", path]:
            poll_for_ever(Path(path))
        case words:
            with tempfile.TemporaryDirectory() as name:
                print(cut_restores(Path(name), int(words[0]) if words else 100))
