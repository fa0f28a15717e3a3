"""Finding out what is plugged in, without sending it anything."""

import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from serial.tools.list_ports import comports

from ..errors import PondpowerError
from ..sensor import Measured
from . import junctek, lines, vedirect
from .i2c import Bus
from .port import Parser, Port, stable_name

DEVICES = Path("/dev")
HEADER_BUS = 1  # the Pi's other buses belong to its displays and cameras
LISTEN_S = 3.5  # an Arduino restarts when its port opens, and takes two seconds
BAUDS = (19200, 9600, 115200)


def serial_ports() -> dict[Path, str]:
    """USB adapters and the Pi's own pins, with a description of each."""
    ports = {stable_name(Path(port.device)): port.description for port in sorted(comports()) if port.vid}
    pins = DEVICES / "serial0"
    return ports | ({pins: "the Pi's GPIO 14 and 15"} if pins.exists() else {})


def i2c_addresses() -> list[int]:
    """The addresses on the Pi's header at which an INA chip could be, and something answers."""
    with suppress(PondpowerError), closing(Bus(HEADER_BUS)) as bus:
        return bus.scan()
    return []


def overhear(path: Path) -> dict[str, Any]:
    """The sensor keys for what talks on this port, or none: a PZEM, or a Junctek with no display, waits to be asked."""
    for baud in BAUDS:
        replies = junctek.ReplyParser(address=1)
        parsers: dict[str, Parser] = {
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
