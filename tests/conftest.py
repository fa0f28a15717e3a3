import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import subprocess
import sys
from pathlib import Path

import pytest
from brokers import Broker, Subscriber
from hypothesis import settings

# A retrain has the lowest priority. Unless the tests beside it have too, it gets next to no time.
os.nice(19)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# Variables and not options, so that they also reach the runs that tests start on emulated ARM.
NO_SKIPS = os.environ.get("PONDPOWER_NO_SKIPS") == "1"
TEST_DATA = os.environ.get("PONDPOWER_TEST_DATA")


def refuse_skip(report):
    if NO_SKIPS and report.skipped and not hasattr(report, "wasxfail"):
        path, line, reason = report.longrepr
        report.outcome = "failed"
        report.longrepr = f"{reason}, and PONDPOWER_NO_SKIPS=1 makes that a failure ({Path(path).name}:{line})"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return refuse_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return refuse_skip((yield))


def pytest_collection_modifyitems(items):
    if not TEST_DATA:
        items[:] = [item for item in items if "shared" not in item.fixturenames]


def pytest_terminal_summary(terminalreporter):
    if not TEST_DATA:
        terminalreporter.line("The tests on captures and recordings were left out, as PONDPOWER_TEST_DATA is not set.")


@pytest.fixture(scope="session")
def shared():
    """The folder with `captures/`, `exports/` and `recordings/`, which are not part of the project."""
    assert Path(TEST_DATA).is_dir(), f"PONDPOWER_TEST_DATA names {TEST_DATA}, which is not a folder"
    return Path(TEST_DATA)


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
