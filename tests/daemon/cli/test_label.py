import os
import time

import pytest
from stores import at, fill

from pondpower.daemon.store import labels


@pytest.fixture
def command(pondpower, db, tmp_path):
    """On a store whose readings, all on the grid, end two minutes ago."""
    config = tmp_path / "config.toml"
    config.write_text('data_dir = "."\n[sensor]\nkind = "simulated"\nmeasures = "net"')
    last_h = (time.time() - 120 - at(0)) / 3600
    fill(db, last_h, first_hour=last_h - 3)
    return lambda *words, **options: pondpower("label", *words, "--config", config, **options)


def test_a_mistyped_year_is_confirmed_at_a_terminal_and_pointed_out_to_a_script(command, db):
    stretch = "stretch", "366d", "1h", "grid"
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"\n")
    assert "366 days" in command(*stretch, stdin=terminal, ok=False).stderr and not labels.highest_id(db)
    os.close(keyboard)
    os.close(terminal)
    assert "pondpower label undo" in command(*stretch, input="").stderr and labels.highest_id(db) == 1


def test_with_no_daemon_now_does_not_label_the_future(command, db):
    assert "not running" in command("now", "battery", ok=False).stderr and not labels.highest_id(db)
