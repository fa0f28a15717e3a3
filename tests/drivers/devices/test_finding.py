import subprocess
import sys

import pytest
from brokers import wait_for
from serial_devices import Pty

from pondpower.drivers.devices import finding


@pytest.fixture
def dev(tmp_path, monkeypatch):
    monkeypatch.setattr(finding, "DEVICES", tmp_path)
    monkeypatch.setattr(finding, "KERNEL_CONSOLES", tmp_path / "active")
    monkeypatch.setattr(finding, "comports", list)
    return tmp_path


@pytest.mark.parametrize(
    ("uarts", "pins"), [(["ttyS0", "ttyAMA0"], ["serial0"]), (["ttyAMA10", "ttyAMA0"], ["ttyAMA0"]), (["ttyAMA10"], [])]
)
def test_the_gpio_pins_are_ttyama0_on_a_pi_5(dev, uarts, pins):
    for name in uarts:
        (dev / name).touch()
    (dev / "serial0").symlink_to(uarts[0])
    assert [port.name for port in finding.serial_ports()] == pins
    assert bool(finding.debug_header(dev / "serial0")) == (uarts[0] == "ttyAMA10")


def test_the_kernels_console_is_spotted_behind_a_link(dev):
    (dev / "ttyS0").touch()
    (dev / "serial0").symlink_to("ttyS0")
    assert finding.login_console(dev / "serial0") is None
    (dev / "active").write_text("ttyS0 tty1\n")
    assert "do_serial_cons 1" in finding.login_console(dev / "serial0")
    assert finding.login_console(dev / "ttyUSB0") is None


def test_a_login_on_the_port_is_spotted(dev):
    pty = Pty(dev / "tty")
    getty = "import os, sys; os.login_tty(os.open(sys.argv[1], os.O_RDWR)); print('login:'); input()"
    assert finding.login_console(pty.link) is None
    login = subprocess.Popen([sys.executable, "-c", getty, pty.link])
    try:
        wait_for(lambda: b"login:" in pty.heard)
        assert "systemctl mask --now serial-getty@" in finding.login_console(pty.link)
    finally:
        login.kill()
        login.wait()
        pty.unplug()
