"""Debian under a real systemd, in systemd-nspawn. It has no network but its own loopback, and forgets all it writes."""

import json
import signal
import subprocess
from pathlib import Path

from brokers import wait_for


class Container:
    def __init__(self, root, log_path, binds):
        command = ["systemd-nspawn", "--boot", "--directory", root, "--volatile=overlay", "--private-network"]
        command += ["--register=no", "--link-journal=no", "--resolv-conf=off", "--timezone=off", "--console=pipe"]
        command += [f"--bind-ro={outside}:{inside}:norbind" for inside, outside in binds.items()]
        if not Path("/run/systemd/system").exists():  # nothing here can give it a unit of its own
            command.append("--keep-unit")
        with log_path.open("w") as log:
            self._nspawn = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            self._init = wait_for(lambda: self._find_init(log_path), 120, "systemd")
            self.wait("systemctl is-system-running | grep -E 'running|degraded'")
        except BaseException:
            self.close()
            raise

    def run(self, script, ok=True, stdin=""):
        """Run shell as root, and return all that it printed. It must succeed, or with `ok=False` fail."""
        done = self._try(script, stdin)
        assert (done.returncode == 0) == ok, f"{script}\n{done.stdout}"
        return done.stdout.strip()

    def wait(self, script, seconds=90):
        """Run shell until it succeeds."""
        return wait_for(lambda: self._try(f"({script}) || ! sleep 0.3").returncode == 0, seconds, script)

    def write(self, path, text):
        self.run(f"install -D -m 644 /dev/stdin {path}", stdin=text)

    def show(self, unit, name):
        return self.run(f"systemctl show --value --property {name} {unit}")

    def journal(self, matches):
        return [json.loads(line) for line in self.run(f"journalctl --quiet --output json {matches}").splitlines()]

    def close(self):
        self._nspawn.send_signal(signal.SIGTERM)  # an orderly shutdown
        self._nspawn.wait(120)

    def _try(self, script, stdin=""):
        command = ["nsenter", "--all", "--root", "--wd", f"--target={self._init}", "/bin/bash", "-ec", script]
        environment = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root", "LANG": "C.UTF-8"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(command, input=stdin, env=environment, text=True, **pipes)

    def _find_init(self, log_path):
        assert self._nspawn.poll() is None, log_path.read_text()
        found = subprocess.run(["pgrep", "--exact", "--parent", str(self._nspawn.pid), "systemd"], capture_output=True)
        return found.stdout.decode().strip()
