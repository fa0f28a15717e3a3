import os
import pty
import subprocess
from contextlib import suppress

import click
import segno
from daemons import PONDPOWER
from pages import write_config

OPEN = '[web]\nlisten = "0.0.0.0:8080"'
LIGHT = {"█": (1, 1), "▀": (1, 0), "▄": (0, 1), " ": (0, 0)}  # a character's upper and lower half


def in_a_terminal(config, *words):
    screen, device = pty.openpty()
    environment = os.environ | {"PYTHONIOENCODING": "utf-8"}
    subprocess.run([PONDPOWER, "login", "--config", config, *words], stdout=device, env=environment, check=True)
    os.close(device)
    shown = b""
    with suppress(OSError), os.fdopen(screen, "rb", 0) as file:
        while piece := file.read(4096):
            shown += piece
    return click.unstyle(shown.decode()).splitlines()


def test_the_qr_code_is_the_link(tmp_path):
    lines = in_a_terminal(write_config(tmp_path, OPEN))
    drawn = [[1 - LIGHT[cell][half] for cell in line] for line in lines if "█" in line for half in (0, 1)]
    wanted = list(map(list, segno.make_qr(lines[2].removeprefix("Link   ")).matrix_iter()))
    assert drawn[: len(wanted) - 1] == wanted[:-1] and len(wanted) < 80


def test_there_is_none_for_a_script_or_a_page_that_no_phone_reaches(tmp_path, pondpower):
    assert len(in_a_terminal(write_config(tmp_path))) == 3
    config = write_config(tmp_path, OPEN)
    assert len(in_a_terminal(config, "--token")) == 1
    done = pondpower("login", "--config", config)
    assert len(done.stdout.splitlines()) == 3 and done.stderr.isascii()
