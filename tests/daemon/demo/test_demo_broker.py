import signal

import click
import pytest
from brokers import free_port

from pondpower.daemon.demo.pond import run_demo
from pondpower.drivers.errors import BrokerError


def test_the_broker_is_read_as_setup_reads_it(monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with pytest.raises(click.BadParameter, match="HOST:PORT, with no scheme"):
        run_demo("mqtt://127.0.0.1", 1, 1, browser=False)
    with pytest.raises(BrokerError, match=f"::1:{(port := free_port())}"):
        run_demo(f"[::1]:{port}", 1, 1, browser=False)
