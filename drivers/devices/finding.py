"""Finding out what is plugged in, without sending it anything."""

import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from serial.tools.list_ports import comports

from ..errors import PondpowerError
from ..sensor import Frame, Measured
from . import junctek, lines, vedirect
from .i2c import Bus
from .port import Parser, Port, stable_name

DEVICES, PROCESSES = Path("/dev"), Path("/proc")
KERNEL_CONSOLES = Path("/sys/class/tty/console/active")
DEBUG_UART = "ttyAMA10"  # only a Pi 5 has it, and there `serial0` usually leads to it
HEADER_BUS = 1  # the Pi's other buses belong to its displays and cameras
LISTEN_S = 3.5  # an Arduino restarts when its port opens, and takes two seconds
BAUDS = (19200, 9600, 115200)


def serial_ports() -> dict[Path, str]:
    """USB adapters and the Pi's own pins, with a description of each."""
    ports = {stable_name(Path(port.device)): port.description for port in sorted(comports()) if port.vid}
    pins = DEVICES / ("ttyAMA0" if (DEVICES / DEBUG_UART).exists() else "serial0")
    return ports | ({pins: "the Pi's GPIO 14 and 15"} if pins.exists() else {})


def debug_header(port: Path) -> str | None:
    """A warning and its fix, if this port is a Pi 5's debug socket."""
    if port.resolve().name != DEBUG_UART:
        return None
    return (
        f"on a Pi 5, {port} is the small debug socket. For GPIO 14 and 15, add dtparam=uart0=on to "
        '/boot/firmware/config.txt, reboot, and set `port = "/dev/ttyAMA0"`'
    )


def login_console(port: Path) -> str | None:
    """The fault and its fix, if a console or a login shares this port. It does not open the port."""
    name = port.resolve().name
    if name in _text(KERNEL_CONSOLES).split():
        fix = "sudo raspi-config nonint do_serial_cons 1, and reboot"
    elif _is_a_terminal_in_use(port):
        fix = f"sudo systemctl mask --now serial-getty@{name}.service"
    else:
        return None
    return f"{port} has a login console on it, which takes the sensor's bytes and sends its own. Run: {fix}"


def _is_a_terminal_in_use(port: Path) -> bool:
    """Anyone may read which terminal controls a process: it is the fifth field after the name in its `stat`."""
    try:
        device = port.stat().st_rdev
    except OSError:
        return False
    terminals = (_text(process / "stat").rpartition(")")[2].split()[4:5] for process in PROCESSES.glob("[0-9]*"))
    return device != 0 and [str(device)] in terminals


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def i2c_addresses() -> list[int]:
    """The addresses on the Pi's header at which an INA chip could be, and something answers."""
    with suppress(PondpowerError), closing(Bus(HEADER_BUS)) as bus:
        return bus.scan()
    return []


def overhear(path: Path) -> dict[str, Any]:
    """The sensor keys for what talks on this port, or none: a PZEM, or a Junctek with no display, waits to be asked."""
    for baud in BAUDS:
        replies = junctek.ReplyParser(address=1)
        parsers: dict[str, Parser[Frame]] = {
            "vedirect": vedirect.BlockParser(),
            "lines": lines.LineParser(lines.Settings(kind="lines", measures="net", port=path)),
        }
        deadline_s = time.monotonic() + LISTEN_S
        with closing(Port(path, baud)) as port:
            while time.monotonic() < deadline_s:
                data = port.receive()
                for kind, parser in parsers.items():
                    if any(isinstance(frame, Measured) for frame in parser.feed(data)):
                        return {"kind": kind, "baud": baud} if kind == "lines" else {"kind": kind}
                if replies.feed(data) and replies.addresses_heard:
                    return {"kind": "junctek", "listen_only": True, "address": min(replies.addresses_heard)}
    return {}
