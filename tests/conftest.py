import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import subprocess
import sys
from pathlib import Path

import pytest
from brokers import Broker, Subscriber
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder with `captures/` and `recordings/`, which are not part of the project."""
    folder = os.environ.get("PONDPOWER_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("PONDPOWER_TEST_DATA does not name a folder of captures and recordings")
    return Path(folder)


@pytest.fixture(scope="session")
def pondpower():
    """Run the installed command as a user would. It must succeed unless `ok=False`, and then it must fail."""

    def run(*words, ok=True, **options):
        command = [Path(sys.executable).with_name("pondpower"), *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert (done.returncode == 0) == ok, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture
def broker(tmp_path):
    started = Broker(tmp_path).start()
    yield started
    started.stop()


@pytest.fixture
def subscriber(broker):
    listening = Subscriber(broker.port)
    yield listening
    listening.close()


@pytest.fixture
def make_daemon(tmp_path):
    from daemons import Daemon

    made = []

    def make(*given, **options):
        made.append(Daemon(tmp_path, *given, **options))
        return made[-1]

    yield make
    for daemon in made:
        daemon.close()


@pytest.fixture
def db(tmp_path):
    from pondpower.daemon.access import open_store

    with open_store(tmp_path) as opened:
        yield opened
