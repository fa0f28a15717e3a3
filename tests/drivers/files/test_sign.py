"""A current that would be misread stops the reader, and a right one never does."""

import json
from dataclasses import replace

import numpy as np
import pytest

from pondpower.drivers.errors import InputError
from pondpower.drivers.files.options import ReadOptions
from pondpower.drivers.files.sign import read_checked
from pondpower.drivers.recording import Recording
from pondpower.drivers.simulator.plant import POND
from pondpower.drivers.simulator.readings import simulate
from pondpower.drivers.simulator.sites import KINDS, random_plant


@pytest.fixture(scope="module")
def pond():
    return simulate(replace(POND, interval_s=60), 2)


@pytest.fixture
def check(tmp_path):
    def read(days, amps, said=None, name="current", must_be_net=True, **options):
        rows = np.column_stack([days.times, days.volts, amps])
        np.savetxt(tmp_path / "log.csv", rows, "%.3f", ",", header=f"time,voltage,{name}", comments="")
        return read_checked(tmp_path / "log.csv", ReadOptions(**options), said, must_be_net)

    return read


def test_a_reversed_current_needs_the_option(check, pond, caplog):
    with pytest.raises(InputError, match=r"positive while the battery drains. Add --invert-current"):
        check(pond, -pond.amps)
    np.testing.assert_array_equal(check(pond, -pond.amps, invert_current=True).amps, pond.amps)
    assert not caplog.text


def test_the_users_word_stands_but_gets_a_warning(check, pond, caplog):
    np.testing.assert_array_equal(check(pond, -pond.amps, "net").amps, -pond.amps)
    assert "If so, add --invert-current" in caplog.text
    np.testing.assert_array_equal(check(pond, pond.amps, invert_current=True).amps, -pond.amps)
    assert "Try it without" in caplog.text


@pytest.mark.parametrize("sign", [1, -1])
def test_a_current_with_no_sign_needs_measures(check, pond, sign):
    amps = sign * np.abs(pond.amps)
    with pytest.raises(InputError, match=r"keeps one sign.*--measures"):
        check(pond, amps)
    assert len(check(pond, amps, "magnitude")) == len(check(pond, amps, must_be_net=False)) == len(pond)


def test_a_loads_current_is_known_by_its_name_or_by_a_days_readings(check, pond):
    amps = 8.0 * pond.states
    with pytest.raises(InputError, match=r"`Load current` sounds like the load's.*--measures load"):
        check(pond[:5], amps[:5], name="Load current")
    with pytest.raises(InputError, match="--measures"):
        check(pond, amps)
    assert check(pond, amps, "load", "Load current").amps.max() == 8


def test_a_log_of_only_charging_or_only_draining_is_right(check, pond):
    for part in pond[pond.amps > 0], pond[pond.amps < 0], pond[:1]:
        assert len(check(part, part.amps)) == len(part)


@pytest.mark.parametrize("decimals", [1, 3])
def test_a_noisy_voltage_under_a_long_drain_is_right(check, decimals):
    times = 1_782_000_000 + 300.0 * np.arange(4000)
    volts = np.linspace(12.7, 12.1, 4000) + np.random.default_rng(0).normal(0, 0.05, 4000)
    days = Recording(times, volts.round(decimals), np.full(4000, -2.0), np.zeros(4000, np.int8))
    assert len(check(days, days.amps)) == 4000


@pytest.mark.parametrize("kind", KINDS)
def test_no_kind_of_site_is_refused(check, kind):
    for seed in range(1000, 1003):
        days = simulate(replace(random_plant(seed, kind=kind), interval_s=30), 2)
        check(days, days.amps)


def test_no_recording_is_refused_and_only_the_unsigned_one_needs_measures(shared, caplog):
    for name, entry in json.loads((shared / "recordings" / "index.json").read_text()).items():
        path = shared / "recordings" / f"{name}.csv.gz"
        if entry["measures"] == "net":
            read_checked(path, ReadOptions(), None)
        else:
            with pytest.raises(InputError, match="--measures"):
                read_checked(path, ReadOptions(), None)
    assert "invert" not in caplog.text
