"""The daemon finds damage, rescues the rest, and remembers its problems."""

import json
import re
import shutil

from brokers import wait_for
from daemons import STATUS
from stores import fill, pages_of, ruin

from pondpower.daemon.access import open_store
from pondpower.daemon.setup.checks import check_database
from pondpower.daemon.store import problem_log
from pondpower.daemon.store.database import FILE_NAME


def with_a_bad_old_page(daemon):
    with open_store(daemon.data_dir) as db:
        fill(db, 100, battery=[(6, 18)])
    ruin(daemon.data_dir / FILE_NAME, pages_of(daemon.data_dir / FILE_NAME, "blocks")[3:4])
    return daemon


def test_a_corrupt_database_is_set_aside_and_reported(make_daemon, broker, subscriber):
    daemon = make_daemon(broker.port)
    daemon.data_dir.mkdir()
    (daemon.data_dir / FILE_NAME).write_bytes(b"ruined" * 1000)
    assert "not a database" in json.loads(daemon.command("status", "--json"))["problems"]["storage"]
    daemon.start().feed("grid")
    daemon.switch(1)
    assert len(daemon.rows("flips")) == 1
    wait_for(lambda: "set aside" in subscriber.objects(STATUS)[-1]["problems"].get("storage", ""))
    [aside] = daemon.data_dir.glob("damaged-*/pondpower.db")
    assert aside.read_bytes() == b"ruined" * 1000


def test_a_bad_page_that_nobody_reads_is_found_and_remembered(make_daemon):
    daemon = with_a_bad_old_page(make_daemon())
    assert [finding.level for finding in check_database(daemon.data_dir)] == ["FAIL"]
    daemon.start().feed("grid")
    wait_for(lambda: "set aside" in daemon.status().problems.get("storage", ""), 120)
    daemon.switch(1)
    assert [finding.level for finding in check_database(daemon.data_dir)] == ["warn"]
    assert len(daemon.rows("flips")) == 3 and len(daemon.rows("samples")) > 95 * 360
    daemon.stop()
    shutil.rmtree(*daemon.data_dir.glob("damaged-*"))
    assert re.search("Earlier .* Storage: a damaged database was set aside", daemon.command("status"))


def test_a_command_that_meets_damage_has_the_daemon_look(make_daemon):
    daemon = with_a_bad_old_page(make_daemon())
    (daemon.folder / "sitecustomize.py").write_text(
        "from pondpower.daemon.loop import integrity_check; integrity_check.FIRST_AFTER_S = 9999"
    )
    daemon.start(PYTHONPATH=str(daemon.folder)).feed("grid")
    assert "malformed" in daemon.command("export", "samples", ok=False)
    wait_for(lambda: "set aside" in daemon.status().problems.get("storage", ""), 120)
    assert len(daemon.rows("samples")) > 95 * 360


def test_a_problem_that_keeps_coming_back_does_not_push_out_the_others(db):
    problem_log.record(db, 1, {"battery_low": "22 V"})
    for time_s in range(2, 200, 2):
        problem_log.record(db, time_s, {"sensor_silent": "gone"})
        problem_log.record(db, time_s + 1, {"sensor_silent": None})
    first, *others = problem_log.recent(db)
    assert first == problem_log.LoggedProblem("battery_low", "22 V", 1, None)
    assert [(past.raised_s, past.cleared_s) for past in others] == [(s, s + 1) for s in range(162, 200, 2)]
