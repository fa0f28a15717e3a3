"""`pondpower run` as a process of its own, reading `lines` from a pty."""

import csv
import io
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from brokers import wait_for
from serial_devices import Pty

from pondpower.daemon.control import ask_daemon

PONDPOWER = Path(sys.executable).with_name("pondpower")
LEVELS = {"grid": (26.1, -0.02), "battery": (25.8, -7.6)}
SOURCE, FLIP, AVAILABILITY, STATUS, COMMAND, RESULT, ENERGY, READING = (
    f"pondpower/pond/{name}"
    for name in ("source", "flip", "availability", "status", "command", "result", "energy", "reading")
)


class Daemon:
    def __init__(self, folder, port=None, sensor="", more="", data_dir=None):
        self.folder, self.data_dir = folder, data_dir or folder / "data"
        self.device = Pty(folder / "tty")
        self.config, self.log_path = folder / "config.toml", folder / "log"
        sensor = sensor or 'kind = "lines"\nmeasures = "net"\nport = "tty"'
        mqtt = f"[mqtt]\nport = {port}" if port else ""
        self.config.write_text(f'data_dir = "{self.data_dir}"\n[sensor]\n{sensor}\n{mqtt}\n{more}\n')
        self.process = None

    def start(self, wait=True, **environment):
        with self.log_path.open("a") as log:
            command = [PONDPOWER, "run", "--config", self.config]
            self.process = subprocess.Popen(command, stderr=log, env=os.environ | environment, process_group=0)
        wait_for(lambda: not wait or self.status() or self.process.poll() is not None, what="the daemon")
        return self

    def status(self):
        return ask_daemon(self.data_dir)

    def feed(self, state, count=8):
        """Send readings one at a time, until the daemon has taken `count`."""
        volts, amps = LEVELS[state]
        wanted = self.status().samples + count
        while (taken := self.status().samples) < wanted:
            self.device.send(f"{volts},{amps + taken % 3 / 100:.2f}\n".encode())
            time.sleep(0.003)  # readings under a millisecond apart would be stamped ahead of the clock
            deadline = time.monotonic() + 2  # what is sent before the port is open is lost
            while self.status().samples == taken and time.monotonic() < deadline:
                time.sleep(0.005)

    def switch(self, times):
        """From the grid, and back and forth. Returns the states switched to."""
        states = [("battery", "grid")[number % 2] for number in range(times)]
        for state in states:
            self.feed(state)
        return states

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)

    def close(self):
        if self.process:
            self.stop(signal.SIGKILL)
            with suppress(ProcessLookupError):  # its learning job would go on, and slow the other tests
                os.killpg(self.process.pid, signal.SIGKILL)
        self.device.unplug()
        assert "Traceback" not in self.log, self.log

    @property
    def log(self):
        return self.log_path.read_text() if self.log_path.exists() else ""

    def command(self, *words, ok=True, **options):
        command = [PONDPOWER, *map(str, words), "--config", self.config]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert (done.returncode == 0) == ok and "Traceback" not in done.stderr, done.stderr
        return done.stdout if ok else done.stderr

    def rows(self, what):
        return list(csv.DictReader(io.StringIO(self.command("export", what))))


def flips_heard(subscriber):
    """In order of arrival, without the duplicates that QoS 1 allows."""
    return list({flip["id"]: flip for flip in subscriber.objects(FLIP)}.values())


def order(subscriber, **command):
    """Send a command, and return its result."""
    before = len(subscriber.objects(RESULT))
    subscriber.publish(COMMAND, json.dumps(command))
    return wait_for(lambda: subscriber.objects(RESULT)[before:], what="a result")[0]
