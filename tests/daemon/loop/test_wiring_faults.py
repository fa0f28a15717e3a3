"""Readings that cannot be true give no state, no energy and nothing to learn from."""

from dataclasses import replace

import pytest
from brokers import wait_for
from daemons import ENERGY, SOURCE, STATUS
from pond_logs import import_file

from pondpower.daemon.access import open_store
from pondpower.daemon.learning.readings import read_hours
from pondpower.daemon.reports.imports import import_days
from pondpower.daemon.store import counters, samples
from pondpower.drivers.files.reader import stream_recording
from pondpower.drivers.simulator.plant import POND
from pondpower.drivers.simulator.readings import simulate


def write(path, log):
    rows = (f"{t},{v:.3f},{a:.3f}\n" for t, v, a in zip(log.times, log.volts, log.amps, strict=True))
    path.write_text("timestamp,voltage,current\n" + "".join(rows))
    return path


def replay(make_daemon, tmp_path, log, port=None, more=""):
    write(tmp_path / "log.csv", log)
    daemon = make_daemon(port, sensor=f'kind = "replay"\nmeasures = "net"\nfile = "log.csv"\n{more}')
    daemon.command("run")
    daemon.device.unplug()
    return daemon


def test_a_lost_lead_is_unknown_until_it_is_back(make_daemon, broker, subscriber):
    daemon = make_daemon(broker.port).start()
    daemon.feed("battery")

    def lead_is_lost():
        daemon.device.send(b"0.0,-7.6\n")
        return subscriber.objects(STATUS) and subscriber.objects(STATUS)[-1]["problems"].get("sensor_wiring")

    assert "voltage lead" in wait_for(lead_is_lost, 60)
    assert subscriber.last(SOURCE) == "unknown" and "checks failed" in daemon.command("doctor", ok=False)
    daemon.feed("battery", 20)
    wait_for(lambda: subscriber.last(SOURCE) == "battery" and subscriber.last(ENERGY))
    assert "grid" not in subscriber.texts(SOURCE) and not daemon.rows("flips")
    lost = {(row["detected"], float(row["probability"])) for row in daemon.rows("samples") if float(row["voltage"]) < 1}
    assert lost == {("unknown", 0.5)}


def test_a_reversed_shunt_stops_the_counters_until_the_setting_mends_it(make_daemon, tmp_path):
    pond = simulate(replace(POND, interval_s=30), 6)
    backwards, day = replace(pond, amps=-pond.amps), len(pond) // 6
    daemon = replay(make_daemon, tmp_path, backwards[: 3 * day])
    assert "invert_current = true" in daemon.command("status")
    with open_store(daemon.data_dir) as db:
        booked = counters.battery(db)
        replay(make_daemon, tmp_path, backwards[3 * day : 4 * day])
        assert counters.battery(db) == booked
        assert not list(read_hours(db, pond.times[3 * day], pond.times[4 * day], "net", 1))
    rows = replay(make_daemon, tmp_path, backwards[4 * day :], more="invert_current = true").rows("samples")
    assert {row["detected"] for row in rows[3 * day : 4 * day]} == {"unknown"}
    right = [row["detected"] == ("grid", "battery")[state] for row, state in zip(rows, pond.states, strict=True)]
    assert sum(right[5 * day :]) > 0.98 * day


def test_an_import_leaves_impossible_readings_out(tmp_path):
    pond = simulate(replace(POND, interval_s=30), 2)
    clean = import_file(tmp_path / "clean", write(tmp_path / "log.csv", pond))
    pond.volts[100], pond.amps[100], pond.volts[1500:1560] = 655.35, -327.68, 0
    found = import_file(tmp_path / "faulty", write(tmp_path / "log.csv", pond))
    assert (found.impossible, found.added, found.flips) == (61, len(pond) - 61, clean.flips)


def test_an_imported_drain_is_negative(tmp_path):
    pond = simulate(replace(POND, interval_s=30, measures="load"), 1)
    path = write(tmp_path / "log.csv", replace(pond, amps=abs(pond.amps)))
    import_days(tmp_path, path, stream_recording(path), "load")
    with open_store(tmp_path) as db:
        assert samples.read(db).amps == pytest.approx(-abs(pond.amps), abs=0.001)


@pytest.mark.parametrize("how", [[], ["--hindsight"]])
def test_classify_calls_impossible_readings_unknown(pondpower, tmp_path, how):
    pond = simulate(replace(POND, interval_s=60), 4)
    pond.volts[100], pond.volts[1400:2900] = 655.35, 0
    lines = pondpower("classify", write(tmp_path / "log.csv", pond), *how).stdout.splitlines()[1:]
    assert len(lines) == len(pond)
    assert [row for row, line in enumerate(lines) if "unknown" in line] == [100, *range(1400, 2900)]
