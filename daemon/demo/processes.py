"""The demo's child processes: started, waited for, and stopped in reverse."""

import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from importlib import import_module

import click

from ...drivers.errors import PondpowerError, needs_extra

START_WAIT_S = 60


def start_broker(stack: ExitStack) -> str:
    """Returns its HOST:PORT."""
    with needs_extra("demo"):
        import_module("amqtt")
    port = free_port()
    start(stack, "mqtt.embedded", str(port))
    wait_until_open(port, "the broker")
    return f"127.0.0.1:{port}"


def start(stack: ExitStack, module: str, *words: str) -> "subprocess.Popen[bytes]":
    """In a session of its own, so that Ctrl-C reaches only this process, which stops the others in order."""
    command = [sys.executable, "-m", f"pondpower.daemon.{module}", *words]
    log = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    process = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log, start_new_session=True))

    def stop() -> None:
        if process.poll():
            log.seek(0)
            click.echo(log.read()[-2000:], err=True)
        process.terminate()

    stack.callback(stop)
    return process


def finish(process: "subprocess.Popen[bytes]") -> None:
    if process.wait():
        raise PondpowerError("the daemon stopped early")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_until_open(port: int, what: str) -> None:
    deadline_s = time.monotonic() + START_WAIT_S
    while True:
        try:
            socket.create_connection(("127.0.0.1", port), timeout=5).close()
            return
        except OSError as error:
            if time.monotonic() > deadline_s:
                raise PondpowerError(f"{what} did not start: {error}") from error
            time.sleep(0.1)
