"""Cuts the power on a daemon that is logging, being labelled, retraining and swapping models. Needs root.

The data is on a loop-mounted ext4 image. A cut kills every process and copies the image with no sync, so whatever
was only in the page cache is gone. The next boot starts from that copy.

    python benchmarks/power_cuts.py [CUTS]
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count, pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
os.environ["OPENBLAS_NUM_THREADS"] = "1"

from brokers import Broker, Subscriber, wait_for
from daemons import FLIP, PONDPOWER

from pondpower.daemon import control
from pondpower.daemon.access import open_store
from pondpower.daemon.config import load_config
from pondpower.daemon.learning import registry
from pondpower.daemon.learning.promotion import retrain
from pondpower.daemon.store import flips, labels, samples
from pondpower.drivers.errors import InputError

START_S = 1_780_272_000
SPELL_S = 70  # between switches
BOOT_S = 5 * 3600  # between boots
SPEED = 30


def truth(time_s):
    return int(time_s) // SPELL_S % 2


@contextmanager
def mounted(image, place):
    place.mkdir(exist_ok=True)
    subprocess.run(["mount", "-o", "loop,noatime,commit=300", image, place], check=True)
    try:
        yield place
    finally:
        subprocess.run(["umount", "--lazy", place], check=True)


def new_image(path, megabytes=64):
    with path.open("wb") as file:
        file.truncate(megabytes << 20)
    subprocess.run(["mkfs.ext4", "-q", "-m", "0", "-b", "4096", path], check=True)
    return path


def label_for_ever(config_path, sync):
    with open_store(load_config(config_path).data_dir) as db:
        db.execute(f"PRAGMA synchronous = {sync}")
        while True:
            spell = (samples.extent(db) or (0, 0))[1] // SPELL_S - 1
            stretch = (spell * SPELL_S, (spell + 1) * SPELL_S, spell % 2)
            print(labels.append(db, "cli", "stretch", [stretch]).id, flush=True)
            time.sleep(0.1)


def change_models_for_ever(config_path, first):
    os.nice(19)
    config = load_config(config_path)
    if first == "retrain":
        retrain(config)
    for turn in count():
        if turn % 2:
            with suppress(InputError):
                registry.roll_back(config.data_dir)
        else:
            model, _ = registry.in_use(config.data_dir)
            with registry.changing(config.data_dir) as held:
                registry.promote(config.data_dir, held, replace(model, info={"turn": turn}), "", [])
        if first == "swap":  # telling the daemon also makes it flush, so other boots leave that out
            control.ask_daemon(config.data_dir, control.Request.FLUSH)
        time.sleep(0.1)


def boot_and_cut(folder, image, number, port, seconds, sync="FULL"):
    """Returns the labels that were acknowledged, and the time of the last sample known to have been taken."""
    first_s = START_S + number * BOOT_S
    rows = (f"{t},{26 - 0.3 * truth(t)},{t % 3 / 100 - 7.5 * truth(t):.2f}\n" for t in range(first_s, first_s + 3600))
    (folder / "boot.csv").write_text("timestamp,voltage,current\n" + "".join(rows))
    config = folder / "config.toml"
    config.write_text(
        f'data_dir = "card/data"\n[sensor]\nkind = "replay"\nmeasures = "net"\nfile = "boot.csv"\nspeed = {SPEED}\n'
        f"[mqtt]\nport = {port}\n"
    )
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with mounted(image, folder / "card") as card:
        running = [subprocess.Popen([sys.executable, __file__, "label", config, sync], **quiet)]
        try:
            acknowledged, last_s = [int(running[0].stdout.readline())], None
            if sync == "FULL":
                running.append(subprocess.Popen([PONDPOWER, "run", "--config", config], **quiet))
                first = ("retrain", "swap", "unannounced")[number % 3]
                running.append(subprocess.Popen([sys.executable, __file__, "models", config, first], **quiet))
                wait_for(lambda: getattr(control.ask_daemon(card / "data"), "samples", 0), 60)
            time.sleep(seconds)
            if sync == "FULL":
                last_s = control.ask_daemon(card / "data").now
            assert all(process.poll() is None for process in running)
        finally:
            for process in running:
                process.send_signal(signal.SIGKILL)
        acknowledged += map(int, running[0].communicate()[0].split())
        for process in running[1:]:
            process.communicate()
        subprocess.run(["cp", "--sparse=always", image, folder / "cut.img"], check=True)
    (folder / "cut.img").replace(image)
    return acknowledged, last_s


def cut_repeatedly(folder, cuts, sync="FULL"):
    """Returns what went missing or wrong, over all the cuts."""
    chance, image = random.Random(1), new_image(folder / "card.img")
    broker = Broker(folder).start()
    subscriber = Subscriber(broker.port, FLIP)
    found = dict.fromkeys(("labels lost", "flips lost", "false flips", "damaged files", "most seconds lost"), 0)
    try:
        for number in range(cuts):
            acknowledged, last_s = boot_and_cut(folder, image, number, broker.port, chance.uniform(0.3, 4), sync)
            with mounted(image, folder / "card") as card, open_store(card / "data") as db:
                logged = flips.between(db)
                found["labels lost"] += sum(label_id > labels.highest_id(db) for label_id in acknowledged)
                found["damaged files"] += db.execute("PRAGMA integrity_check").fetchone() != ("ok",)
                found["damaged files"] += registry.in_use(card / "data")[1] is not None
                if last_s:
                    stored_s = max((samples.extent(db) or (0, 0))[1], START_S + number * BOOT_S)
                    found["most seconds lost"] = max(found["most seconds lost"], last_s - stored_s)
    finally:
        subscriber.close()
        broker.stop()
    found["flips lost"] = len({flip["id"] for flip in subscriber.objects(FLIP)} - {flip.id for flip in logged})
    found["false flips"] = sum(flip.state != truth(flip.time_s) for flip in logged)
    found["false flips"] += sum(one.state == other.state for one, other in pairwise(logged))
    return found | {"flips": len(logged), "labels": acknowledged[-1]}


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["label", config_path, sync]:
            label_for_ever(Path(config_path), sync)
        case ["models", config_path, first]:
            change_models_for_ever(Path(config_path), first)
        case words:
            for sync, cuts in (("NORMAL", 1), ("FULL", int(words[0]) if words else 100)):
                with tempfile.TemporaryDirectory() as name:
                    title = "control, with no sync" if sync == "NORMAL" else f"{cuts} cuts"
                    print(f"{title}: {cut_repeatedly(Path(name), cuts, sync)}")
