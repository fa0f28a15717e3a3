"""A container that stands in for the Pi, and what its owner does there."""

import csv
import io
import json
import os
import re
import shutil
from contextlib import contextmanager

import pytest
from brokers import wait_for
from containers import Container
from daemons import LEVELS
from rig_cache import DEPENDENCIES, PROJECT, PYPROJECT, rig

needs_containers = pytest.mark.skipif(
    os.geteuid() != 0 or not (shutil.which("systemd-nspawn") and shutil.which("mmdebstrap")),
    reason="needs root, systemd-nspawn and mmdebstrap",
)

RELEASE = os.environ.get("PONDPOWER_DEBIAN", "bookworm")
PASSWORD = "tench-and-rudd-42"
INSTALL = "sudo /home/pi/pondpower/deploy/install.sh"
SERVICES = ["pondpower", "pondpower-web"]
SOURCES = "pyproject.toml README.md LICENSE __init__.py daemon drivers models deploy"
CRASH_ONCE_READY = r"sed -i 's/^\( *\)loop.run()/\1raise SystemExit(1)/' daemon/loop/service.py"


@contextmanager
def booted(folder):
    """It sees the project at /mnt, and `folder` at /media."""
    packages = re.findall("^PACKAGES=.*", (PROJECT / "deploy/install.sh").read_text(), re.MULTILINE)
    wheels = PYPROJECT["build-system"]["requires"] + DEPENDENCIES + PYPROJECT["project"]["optional-dependencies"]["i2c"]
    root = rig("debian", RELEASE, requirements=wheels, made_from=packages) / "root"
    container = Container(root, folder / "log", {"/mnt": PROJECT, "/media": folder})
    try:
        container.run("useradd --create-home --key HOME_MODE=0700 --groups sudo pi")
        container.write("/etc/sudoers.d/pi", "pi ALL=(ALL) NOPASSWD: ALL\n")
        start_broker(container)
        yield container
        print(container.run("journalctl --lines 60 --unit 'pondpower*'"))
    finally:
        container.close()


def start_broker(pi):
    """With the ACL from the manual."""
    acl = re.search(r"```\n(user pondpower\n.*?)```", (PROJECT / "docs/home-assistant.md").read_text(), re.DOTALL)[1]
    pi.write("/etc/mosquitto/acl", acl)
    pi.write("/etc/mosquitto/conf.d/pond.conf", "password_file /etc/mosquitto/users\nacl_file /etc/mosquitto/acl\n")
    pi.write("/etc/mosquitto/users", f"pondpower:{PASSWORD}\nhomeassistant:other\n")
    pi.run("mosquitto_passwd -U /etc/mosquitto/users; chmod 644 /etc/mosquitto/users; systemctl restart mosquitto")
    listen = "mosquitto_sub -u homeassistant -P other -v -q 1 -t '#'"
    pi.run(f"systemd-run --property Restart=always --property StandardOutput=append:/run/heard {listen}")


def as_owner(pi, script, **options):
    """As the Pi's first user, in a home that nobody else may enter, and with the strictest umask."""
    pi.write("/run/typed", f"cd; umask 077; {script}")
    return pi.run("runuser --user pi -- bash -e /run/typed", **options)


def fetch_source(pi, then="true"):
    pack = f"tar --create --directory /mnt --exclude __pycache__ {SOURCES}"  # other tests are writing bytecode
    as_owner(pi, f"rm -rf pondpower; mkdir pondpower; cd pondpower; {pack} | tar --extract; {then}")


def status(pi):
    return json.loads(pi.run("pondpower status --json"))


def rows(pi, what):
    return list(csv.DictReader(io.StringIO(pi.run(f"pondpower export {what}"))))


def pump_on(pi, state):
    pi.run("echo {},{} > /run/pond.new; mv /run/pond.new /run/pond".format(*LEVELS[state]))


def flips_and_publishes(pi):
    pi.wait("systemctl show -p StatusText pondpower | grep -E '=(grid|battery) since.*sensor: ok; broker: connected'")
    before = status(pi)
    pi.wait(f"(( $(pondpower status --json | grep -oP '\"samples\": \\K\\d+') > {before['samples'] + 8} ))")
    state = {"grid": "battery", "battery": "grid"}[before["source"]]
    pump_on(pi, state)
    flip = wait_for(lambda: (last := status(pi)["last_flip"]) != before["last_flip"] and last)
    assert flip["state"] == state
    pi.wait(f"grep 'pondpower/pond/flip .*{flip['id']}' /run/heard")
    return flip


def page(pi, path, post=False):
    body = b"" if post else None
    script = (
        "import sys, urllib.request as web; token = {'Authorization': 'Bearer ' + input()}; "
        f"print(web.urlopen(web.Request('http://127.0.0.1:8080{path}', {body}, token)).read().decode())"
    )
    pi.wait("echo > /dev/tcp/127.0.0.1/8080")
    return pi.run(f'pondpower login --token | python3 -c "{script}"')
