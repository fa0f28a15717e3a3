"""The checks that `doctor` makes. `setup` borrows those of the sensor and the broker."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

import click

from ...drivers.broker import CREDENTIAL, BrokerSettings
from ...drivers.devices.finding import debug_header, login_console
from ...drivers.devices.i2c import ChipSettings
from ...drivers.devices.port import SerialSettings
from ...drivers.errors import PondpowerError
from ...drivers.reading import Reading
from ...drivers.sampler import Sampler
from ...drivers.sensor import SensorSettings
from ..clock import clock_is_set
from ..config import Config
from ..control import DaemonStatus, Request, ask_daemon
from ..datadir import is_held
from ..mqtt.discovery import discovery
from ..mqtt.link import too_large
from ..mqtt.probe import echoes, logged_in
from ..mqtt.topics import Topics
from ..store import recovery
from ..store.database import FILE_NAME, IF_DAMAGED, is_damage, open_database
from ..store.integrity import has_sound_header, is_sound
from ..version import VERSION
from .readings import daemon_readings, readings

READINGS, ENOUGH_S = 3, 5.0  # of a slow sensor, fewer readings will do
LOWEST_V = 5.0  # of a battery that can run a pump
ECHO_WAIT_S = 5.0
MIN_PACKET_BYTES = 1000  # for the status with a few problems
FULL_MB, LOW_MB = 20, 200
COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


Level = Literal["ok", "warn", "FAIL"]


class Finding(NamedTuple):
    level: Level
    subject: str
    text: str  # what was seen and, unless all is well, the fix

    def line(self) -> str:
        return f"{click.style(f'{self.level:<4}', fg=COLOURS[self.level])}  {self.subject:<7} {self.text}"


def describe(settings: SensorSettings, voltage: float, current: float) -> str:
    """With a chip's shunt millivolts, which a multimeter across the shunt should show too."""
    text = f"{voltage:.2f} V, {current:+.2f} A"
    if isinstance(settings, ChipSettings):
        raw_amps = (
            (-current if settings.invert_current else current) - settings.current_offset
        ) / settings.current_gain
        text += f", {raw_amps * settings.shunt_ohms * 1000:+.2f} mV across the shunt"
    return text


def check_all(config: Config, path: Path) -> Iterator[Finding]:
    yield check_config_file(path)
    yield from check_port(config.sensor)
    yield from check_sensor(config)
    for broker in config.brokers:
        yield from check_password_file(broker)
    if config.mqtt:
        yield check_broker(config.mqtt, config)
    else:
        yield Finding("warn", "broker", "none, so nothing is sent. `sudo pondpower setup --broker HOST` adds one")
    yield check_clock()
    yield check_disk(config)
    yield from check_database(config.data_dir)


def check_config_file(path: Path) -> Finding:
    """It has loaded, but under sudo that was as root."""
    if os.access(path, os.R_OK):
        return Finding("ok", "config", str(path))
    return Finding("FAIL", "config", f"the service cannot read it. Run: sudo chmod 644 {path}")


def check_port(settings: SensorSettings) -> Iterator[Finding]:
    if isinstance(settings, SerialSettings):
        if fault := login_console(settings.port):
            yield Finding("FAIL", "port", fault)
        if warning := debug_header(settings.port):
            yield Finding("warn", "port", warning)


def check_sensor(config: Config) -> Iterator[Finding]:
    if status := ask_daemon(config.data_dir):  # it has the port
        return _check_through_daemon(config, status)
    if is_held(config.data_dir):
        fault = "the daemon has it, and does not answer. If this lasts, run `sudo systemctl restart pondpower`"
        return iter([Finding("FAIL", "sensor", fault)])
    return try_sensor(config.sensor)


def try_sensor(settings: SensorSettings) -> Iterator[Finding]:
    seen: list[Reading] = []
    with closing(Sampler(settings, quiet=True)) as sampler:
        try:
            for reading in readings(sampler):
                seen.append(reading)
                if len(seen) >= READINGS or reading.time_s - seen[0].time_s > ENOUGH_S:
                    break
        except PondpowerError as error:
            if not seen or sampler.failures:
                yield Finding("FAIL", "sensor", str(error))
                return
    yield judge_reading(settings, seen[-1].voltage, seen[-1].current)
    if sampler.dropped > 2:  # an Arduino's greeting or two retained values are no fault
        yield Finding(
            "warn", "sensor", f"{sampler.dropped} bad frames among {len(seen)} good ones: {sampler.last_drop}"
        )


def judge_reading(settings: SensorSettings, voltage: float, current: float) -> Finding:
    text = f"{settings.kind} reads {describe(settings, voltage, current)}"
    if voltage < LOWEST_V:
        fix = "Check the voltage lead and its fuse. On a low-side shunt, VBUS or a second INA219 must go to battery +"
        return Finding("FAIL", "sensor", f"{text}, which is no battery. {fix}")
    if isinstance(settings, ChipSettings) and voltage > settings.battery_max_v:
        return Finding("FAIL", "sensor", f"{text}, above `battery_max_v`. Correct that, and check the chip stands it")
    return Finding("ok", "sensor", text)


def _check_through_daemon(config: Config, status: DaemonStatus) -> Iterator[Finding]:
    yield Finding("ok", "daemon", "running, so the sensor is seen through it, with the config that it started with")
    for name, evidence in status.problems.items():
        failing = name == "sensor_wiring" or (name == "storage" and status.writes_failing)
        yield Finding("FAIL" if failing else "warn", "daemon", f"{name.replace('_', ' ')}: {evidence}")
    if status.truth not in (None, "ok"):
        yield Finding("warn", "truth", str(status.truth))
    try:
        reading = next(daemon_readings(config.data_dir))
        yield judge_reading(config.sensor, reading.voltage, reading.current)
    except PondpowerError as error:
        yield Finding("FAIL", "sensor", str(error))


def check_broker(broker: BrokerSettings, config: Config) -> Finding:
    """Log in and hear messages back, since a broker drops what it does not allow without a word."""
    topic = f"pondpower/{config.name}/check"
    announces = config.mqtt and config.mqtt.discovery
    largest = len(discovery(config, VERSION)) + len(Topics.of(config).discovery) if announces else MIN_PACKET_BYTES
    try:
        with logged_in(broker) as client:
            if not echoes(client, topic, "hello", ECHO_WAIT_S):
                fix = f"Its ACL must let this user read and write pondpower/{config.name}/#"
                return Finding("FAIL", "broker", f"{broker.place} took the login but not a message. {fix}")
            if not echoes(client, topic, "." * largest, ECHO_WAIT_S):
                return Finding("FAIL", "broker", f"{broker.place} {too_large(largest)}")
    except PondpowerError as error:
        return Finding("FAIL", "broker", str(error))
    return Finding("ok", "broker", f"{broker.place} took the login and a message")


def check_password_file(broker: BrokerSettings) -> Iterator[Finding]:
    """Under sudo the password was read as root, which the service is not."""
    path = broker.password_file
    if path and path.name != CREDENTIAL and not os.access(path, os.R_OK):
        yield Finding(
            "FAIL", "broker", f"the service cannot read {path}. Give it to `sudo pondpower setup --password-file`"
        )


def check_clock() -> Finding:
    now = datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z")
    if clock_is_set():
        return Finding("ok", "clock", f"{now}. If that is not your zone: sudo timedatectl set-timezone ZONE")
    return Finding("FAIL", "clock", f"{now}, not set. Connect to a network and run: sudo timedatectl set-ntp true")


def check_disk(config: Config) -> Finding:
    folder = config.data_dir
    existing = next(path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110
    try:
        free_mb = shutil.disk_usage(existing).free // 10**6
        if free_mb < FULL_MB:
            return Finding("FAIL", "disk", f"{folder} has {free_mb} MB free. Make room, or lower `storage.max_mb`")
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        fix = "Use sudo, or change `data_dir`"
        if error.errno == errno.EROFS:
            fix = "The card may be failing, so copy a `pondpower backup` to another disk now"
        return Finding("FAIL", "disk", f"cannot write in {existing}: {error.strerror}. {fix}")
    if locked := [path for path in folder.glob("*") if not os.access(path, os.R_OK | os.W_OK)]:
        fix = f"sudo chown -R --reference={folder} {folder}"
        return Finding("FAIL", "disk", f"{locked[0]} belongs to another user. Run: {fix}")
    if free_mb < LOW_MB:
        return Finding("warn", "disk", f"{folder} has {free_mb} MB free, under a year of samples. Make room")
    return Finding("ok", "disk", f"{folder} has {free_mb:,} MB free")


def check_database(data_dir: Path) -> Iterator[Finding]:
    if not os.path.exists(data_dir / FILE_NAME):  # noqa: PTH110
        return
    try:
        sound_header = has_sound_header(data_dir / FILE_NAME)
        with open_database(data_dir) as db:
            if sound_header and is_sound(db):
                loss = recovery.loss(db)
                yield Finding("warn", "data", loss) if loss else Finding("ok", "data", "the database has no damage")
                return
    except (PondpowerError, OSError) as error:
        if not is_damage(error):
            yield Finding("FAIL", "data", str(error))
            return
    ask_daemon(data_dir, Request.CHECK)
    yield Finding("FAIL", "data", f"the database is damaged, so the card may be failing. {IF_DAMAGED}")
