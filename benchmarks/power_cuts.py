"""Cuts the power on a daemon that is logging, being labelled, retrained, backed up and rescued. Needs root.

The data is on a loop-mounted ext4 image. A cut kills every process and copies the image with no sync, so whatever
was only in the page cache is gone. The next boot starts from that copy.

    python benchmarks/power_cuts.py [CUTS]
"""

import os
import random
import shutil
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
from pondpower.daemon.backup.archive import open_backup
from pondpower.daemon.cli.main import cli
from pondpower.daemon.config import load_config
from pondpower.daemon.datadir import is_held
from pondpower.daemon.learning import registry
from pondpower.daemon.learning.job import retrain
from pondpower.daemon.store import flips, labels, recovery, samples
from pondpower.daemon.store.database import transaction
from pondpower.daemon.store.integrity import is_sound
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


def back_up_for_ever(config_path):
    """Prints each backup once the command has said that it is saved."""
    for turn in count():
        path = load_config(config_path).data_dir.with_name(f"backup-{turn}.zip")
        cli(["backup", str(path), "--config", str(config_path)], standalone_mode=False)
        print(path.name, flush=True)
        time.sleep(0.3)


def spoil_a_block(data_dir):
    """A block of no real samples with a wrong checksum, so that the daemon rescues the database and loses nothing."""
    with open_store(data_dir) as db, transaction(db):
        db.execute("INSERT INTO blocks VALUES (NULL, -1, 0, 0, 1, 1, 0, x'00')")
    control.ask_daemon(data_dir, control.Request.CHECK)


def is_whole_backup(path):
    with suppress(InputError, OSError), path.open("rb") as file, open_backup(file):
        return True
    return False


def cut(folder, image, running):
    """Returns what each process had printed."""
    for process in running:
        process.send_signal(signal.SIGKILL)
    printed = [process.communicate()[0].decode().split() for process in running]
    subprocess.run(["cp", "--sparse=always", image, folder / "cut.img"], check=True)
    return printed


def boot_and_cut(folder, image, number, port, seconds, sync="FULL"):
    """Returns the labels and backups that were acknowledged, and the time of the last sample known to be taken."""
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
                if first != "unannounced":  # a backup makes the daemon flush too
                    running.append(subprocess.Popen([sys.executable, __file__, "backup", config], **quiet))
                wait_for(lambda: getattr(control.ask_daemon(card / "data"), "samples", 0), 60)
                if number % 2:
                    spoil_a_block(card / "data")
                    wait_for(lambda: is_held(card / "data/.rescue") or recovery.damaged_folders(card / "data"), 120)
                    seconds = seconds**3 / 50  # mostly while the rescue runs
            time.sleep(seconds)
            if sync == "FULL":
                last_s = control.ask_daemon(card / "data").now
            assert all(process.poll() is None for process in running)
        finally:
            printed = cut(folder, image, running)
        acknowledged += map(int, printed[0])
    (folder / "cut.img").replace(image)
    return acknowledged, printed[3] if printed[3:] else [], last_s


def cut_repeatedly(folder, cuts, sync="FULL"):
    """Returns what went missing or wrong, over all the cuts."""
    chance, image = random.Random(1), new_image(folder / "card.img")
    broker = Broker(folder).start()
    subscriber = Subscriber(broker.port, FLIP)
    found = dict.fromkeys(("labels lost", "flips lost", "false flips", "damaged files", "most seconds lost"), 0)
    found |= dict.fromkeys(("backups", "backups lost", "rescues finished"), 0)
    try:
        for number in range(cuts):
            acknowledged, backups, last_s = boot_and_cut(
                folder, image, number, broker.port, chance.uniform(0.3, 4), sync
            )
            with mounted(image, folder / "card") as card, open_store(card / "data") as db:
                logged = flips.between(db)
                found["labels lost"] += sum(label_id > labels.highest_id(db) for label_id in acknowledged)
                found["damaged files"] += db.execute("PRAGMA integrity_check").fetchone() != ("ok",)
                found["damaged files"] += registry.in_use(card / "data")[1] is not None
                found["backups"] += len(backups)
                found["backups lost"] += sum(not is_whole_backup(card / name) for name in backups)
                found["rescues finished"] += bool(number % 2) and is_sound(db)
                with transaction(db):
                    db.execute("DELETE FROM blocks WHERE run < 0")
                for path in [*card.glob("backup-*"), *recovery.damaged_folders(card / "data")]:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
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
        case ["backup", config_path]:
            back_up_for_ever(Path(config_path))
        case words:
            for sync, cuts in (("NORMAL", 1), ("FULL", int(words[0]) if words else 100)):
                with tempfile.TemporaryDirectory() as name:
                    title = "control, with no sync" if sync == "NORMAL" else f"{cuts} cuts"
                    print(f"{title}: {cut_repeatedly(Path(name), cuts, sync)}")
