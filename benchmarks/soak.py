"""A simulated year through `pondpower run`, with random faults. Needs root: `python benchmarks/soak.py [INTERVAL_S]`.

The sensor sends garbage, falls silent and is unplugged; the broker is killed and frozen; the disk fills.
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from power_cuts import mounted, new_image  # isort: skip

from brokers import Broker, Subscriber
from daemons import FLIP, Daemon, flips_heard

from pondpower.daemon.access import open_store
from pondpower.daemon.store import flips


def upset(chance, broker, card):
    fault = chance.choice(["kill", "freeze", "fill"])
    if fault == "fill":
        subprocess.run(["dd", "if=/dev/zero", f"of={card}/filler", "bs=64K"], capture_output=True)
        time.sleep(chance.uniform(0.2, 1.5))
        (card / "filler").unlink()
    elif fault == "freeze":
        broker.process.send_signal(signal.SIGSTOP)
        time.sleep(chance.uniform(1, 5))
        broker.process.send_signal(signal.SIGCONT)
    else:
        broker.process.terminate()  # a broker that is killed outright forgets what it has acknowledged
        broker.process.wait()
        time.sleep(chance.uniform(1, 8))
        broker.start()
    return fault


def main(folder, interval_s, days=365):
    broker = Broker(folder, f"allow_anonymous true\npersistence true\npersistence_location {folder}/").start()
    subscriber = Subscriber(broker.port, FLIP, client_id="soak")
    chance, faults, sizes, handles = random.Random(1), [], [], []
    sensor = f'kind = "simulated"\nmeasures = "net"\nspeed = 0\ninterval_s = {interval_s}\ndays = {days}\n'
    sensor += 'start = 1780272000\nfaults = ["corrupt", "nan", "spike", "gap", "unplug"]\nfault_every = 20000'
    with mounted(new_image(folder / "card.img", 400), folder / "card") as card:
        daemon = Daemon(folder, broker.port, sensor, "[pump]\nwatts = 200", card / "data").start()
        while (status := daemon.status()) and status.now < 1780272000 + (days - 10) * 86400:
            pid = daemon.process.pid
            sizes.append(
                round(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20)
            )
            handles.append(len(list(Path(f"/proc/{pid}/fd").iterdir())))
            faults.append(upset(chance, broker, card))
            time.sleep(chance.uniform(5, 12))
            last = status
        assert daemon.process.wait() == 0
        daemon.close()
        with open_store(card / "data") as db:
            logged = [flip.id for flip in flips.between(db)]
    time.sleep(1)
    subscriber.close()
    broker.stop()
    quarters = [slice(len(sizes) * part // 4, len(sizes) * (part + 1) // 4) for part in range(4)]
    print(
        {name: faults.count(name) for name in sorted(set(faults))},
        {key: getattr(last, key) for key in ("samples", "dropped", "samples_lost")},
    )
    print("Most MiB resident, by quarter:", [max(sizes[part]) for part in quarters])
    print("Least MiB resident, by quarter:", [min(sizes[part]) for part in quarters])
    print("Most file handles, by quarter:", [max(handles[part]) for part in quarters])
    print(f"{len(logged)} flips logged, {len(flips_heard(subscriber))} heard")
    assert all(later == earlier + 1 for earlier, later in pairwise(logged)), "a flip is missing from the log"
    assert [flip["id"] for flip in flips_heard(subscriber)] == logged


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), float(sys.argv[1]) if sys.argv[1:] else 10)
