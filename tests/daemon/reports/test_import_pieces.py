"""A log gives the same history however it is cut, stamped or paced."""

import time
from dataclasses import replace

import numpy as np
import pytest
from pond_logs import import_file

from pondpower.daemon.access import open_store
from pondpower.daemon.config import Pump
from pondpower.daemon.gaps import unbroken
from pondpower.daemon.labelling import answers
from pondpower.daemon.loop.housekeeping import below_the_cut_off
from pondpower.daemon.reports.savings import report
from pondpower.daemon.store import flips, samples
from pondpower.drivers.simulator.plant import POND
from pondpower.drivers.simulator.readings import simulate

DAY = 4320  # rows
CUTS = [0, *range(DAY // 2, 4 * DAY, DAY), 4 * DAY]  # at noon, when one day's readings say least


@pytest.fixture(scope="module")
def pond():
    return simulate(replace(POND, interval_s=20), 4)


def load(folder, log, stamp=str):
    folder.mkdir(exist_ok=True)
    lines = (f"{stamp(t)},{v:.3f},{a:.3f}\n" for t, v, a in zip(log.times, log.volts, log.amps, strict=True))
    (folder / "log.csv").write_text("timestamp,voltage,current\n" + "".join(lines))
    return import_file(folder, folder / "log.csv")


def history(folder):
    with open_store(folder) as db:
        total = report(db, Pump()).total
        found = [(flip.time_s, flip.state, flip.cause) for flip in flips.between(db)]
        return found, round(total.battery_hours, 2), round(total.unknown_hours, 2), samples.read(db).detected.tolist()


@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4), (4, 3, 2, 1, 0), (3, 0, 4, 1, 2)])
@pytest.mark.parametrize("overlap", [0, 200])
def test_pieces_in_any_order_give_what_the_whole_does(pond, tmp_path, order, overlap):
    load(tmp_path / "whole", pond)
    for piece in order:
        load(tmp_path / "pieces", pond[CUTS[piece] : CUTS[piece + 1] + overlap])
    assert history(tmp_path / "pieces") == history(tmp_path / "whole")


@pytest.mark.parametrize("scattered", ["every six hours", "between the readings", "at the flips", "around the flips"])
def test_a_few_readings_that_came_first_do_not_change_the_flips_of_the_whole_log(pond, tmp_path, scattered):
    load(tmp_path / "whole", pond)
    wanted = history(tmp_path / "whole")[0]
    offsets_s = (-4800, -300, 300) if "around" in scattered else (0,)
    near_flips = np.isin(pond.times, np.add.outer([flip[0] for flip in wanted], offsets_s))
    few = pond[near_flips] if "flips" in scattered else pond[:: DAY // 4]
    load(tmp_path / "both", replace(few, times=few.times + 7 * ("between" in scattered)))
    load(tmp_path / "both", pond)
    assert [flip[:2] for flip in history(tmp_path / "both")[0]] == [flip[:2] for flip in wanted]


def test_a_flip_that_was_answered_stays_when_earlier_days_arrive(pond, tmp_path):
    load(tmp_path, pond[CUTS[1] :])
    with open_store(tmp_path) as db:
        asked = flips.between(db)
        for flip in asked:
            answers.answer_flip(db, "cli", flip.id, "unsure")
    load(tmp_path, pond[: CUTS[1]])
    with open_store(tmp_path) as db:
        assert set(asked) <= set(flips.between(db))


def test_another_battery_is_kept_apart(pond, tmp_path):
    other = replace(pond, volts=pond.volts * 2, times=pond.times - 4 * 86400)
    load(tmp_path / "alone", pond)
    load(tmp_path / "both", other)
    load(tmp_path / "both", pond)
    assert history(tmp_path / "both")[3][len(other) :] == history(tmp_path / "alone")[3]
    with open_store(tmp_path / "both") as db:
        assert len(flips.between(db)) > 10 and below_the_cut_off(db) is None


def test_a_log_stamped_to_the_minute_or_of_two_paces_has_no_gaps(pond, tmp_path):
    load(tmp_path / "minutes", pond, lambda time_s: time.strftime("%Y-%m-%d %H:%MZ", time.gmtime(time_s)))
    rows = np.arange(len(pond))
    load(tmp_path / "paces", pond[(rows % DAY < DAY / 4) | (rows % 15 == 0)])
    assert history(tmp_path / "minutes")[2] == history(tmp_path / "paces")[2] == 0


@pytest.mark.parametrize(
    ("waits_s", "gaps"),
    [
        ([10] * 40 + [600] + [10] * 40, [40]),
        ([10] * 40 + [600, 10, 900] + [10] * 40, [40, 42]),
        ([1] * 40 + [300] * 40 + [3000] + [300] * 5, [80]),
        (([0.001] * 59 + [59.941]) * 9 + [1800, 60], [540]),
        ([1, 1, 1, 1, 56] * 20, []),
        ([86400] * 3, [0, 1, 2]),
        ([], []),
    ],
)
def test_which_waits_are_gaps(waits_s, gaps):
    assert np.flatnonzero(~unbroken(np.cumsum([0.0, *waits_s]))).tolist() == gaps
