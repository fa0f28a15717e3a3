"""`pondpower run` beside a plain script and mppsolar: CPU, memory, and the delay from a reading to a subscriber."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from brokers import Broker, Subscriber, wait_for
from daemons import AVAILABILITY, FLIP, LEVELS, SOURCE, Daemon
from project import ROOT
from serial_devices import Pty

WARM_UP_S = 20
MEASURED_S = 300


def cpu_ms(pid):
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e6


def resident_mib(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


@contextmanager
def running(data_dir=None, more=""):
    """A daemon on a pty, its broker, and a subscriber."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = Broker(folder, "allow_anonymous true\nset_tcp_nodelay true").start()
        stack.callback(broker.stop)
        subscriber = Subscriber(broker.port, "pondpower/#")
        stack.callback(subscriber.close)
        daemon = Daemon(folder, broker.port, more=more, data_dir=data_dir).start()
        stack.callback(daemon.close)
        wait_for(lambda: subscriber.last(AVAILABILITY) == "online")
        daemon.feed("grid")
        yield daemon, broker, subscriber


def delays_ms(daemon, subscriber, carry_on):
    """For each switch, from writing its first reading to the pty until `source`, and `flip`, reach the subscriber."""
    found = {SOURCE: [], FLIP: []}
    while carry_on(len(found[FLIP])):
        state = "grid" if subscriber.last(SOURCE) == "battery" else "battery"
        subscriber.messages.clear()
        for _ in range(3):
            sent_s = time.monotonic()
            daemon.device.send("{},{}\n".format(*LEVELS[state]).encode())
            time.sleep(0.25)
            if subscriber.last(SOURCE) == state:
                break
        wait_for(lambda: subscriber.last(FLIP))
        for message in subscriber.messages:
            if message.topic in found:
                found[message.topic].append((message.timestamp - sent_s) * 1000)
        daemon.feed(state, 4)
    return found[SOURCE], found[FLIP]


def mppsolar(folder, port):
    """It needs an older paho, so it gets a venv of its own."""
    venv = ROOT / ".rigs/mppsolar"
    if not (venv / "bin/mpp-solar").exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "-q", "mppsolar==0.16.56"], check=True)
    (folder / "mpp.conf").write_text(
        f"[SETUP]\npause=1\nmqtt_broker=127.0.0.1\nmqtt_port={port}\nlog_file={folder}/mpp.log\n"
        "[inverter]\nport=test\nprotocol=PI30\ncommand=QPIGS\ntag=inverter\noutputs=json_mqtt\n"
    )
    command = [venv / "bin/mpp-solar", "-C", folder / "mpp.conf", "--daemon", "--pidfile", folder / "mpp.pid"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def rows():
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    subprocess.run([sys.executable, "-m", "compileall", "-q", *(ROOT / top for top in ("daemon", "drivers", "models"))])
    with running(more="[pump]\nwatts = 200") as (daemon, broker, subscriber), ExitStack() as stack:
        other = Pty(daemon.folder / "other")
        stack.callback(other.unplug)
        script = [
            sys.executable,
            ROOT / "benchmarks/plain_daemon.py",
            other.link,
            str(broker.port),
            daemon.folder / "db",
        ]
        processes = [daemon.process, subprocess.Popen(script), mppsolar(daemon.folder, broker.port)]
        for process in processes[1:]:
            stack.callback(process.kill)
        for second in range(WARM_UP_S + MEASURED_S):
            if second == WARM_UP_S:
                before = [cpu_ms(process.pid) for process in processes]
            for device in (daemon.device, other):
                device.send(f"{26 + second % 7 / 100:.2f},{second % 5 / 100}\n".encode())
                time.sleep(0.5)
        assert all(process.poll() is None for process in processes)
        ours, plain, mpp = ((cpu_ms(p.pid) - start) / MEASURED_S for p, start in zip(processes, before, strict=True))
        sizes = [resident_mib(process.pid) for process in processes]
        source, flip = delays_ms(daemon, subscriber, lambda done: done < 40)
    return [
        ("`run` at 1 Hz, CPU for each sample", ours, plain, "ms", "plain script"),
        ("`run` at 1 Hz, CPU for each sample", ours, mpp, "ms", "mppsolar"),
        ("`run`, peak resident", sizes[0], sizes[1], "MiB", "plain script"),
        ("`run`, peak resident", sizes[0], sizes[2], "MiB", "mppsolar"),
        ("Reading to `source` at a subscriber, median", statistics.median(source), 20, "ms", "limit"),
        ("Reading to `flip`, synced to disk first, median", statistics.median(flip), 20, "ms", "limit"),
    ]
