import time

from pages import Visitor, write_config
from stores import at, fill

from pondpower.daemon.config import Pump
from pondpower.daemon.labelling import answers, review
from pondpower.daemon.learning import dataset, disputes
from pondpower.daemon.learning.settling import settle_history
from pondpower.daemon.reports.savings import report
from pondpower.daemon.store import timeline
from pondpower.daemon.store.integrity import is_sound

SPELLS = [(6, 18), (30, 34), (54, 66)]


def test_a_stop_counts_as_neither_source_and_is_not_learned_from(db):
    fill(db, 72, battery=SPELLS, interval_s=60)
    said = answers.answer_flip(db, "cli", 4, "stopped")
    assert said.stretches == [(at(34), at(54), timeline.STOPPED)] and "stopped from" in said.receipt()
    answers.label_stretch(db, "cli", timeline.STOPPED, at(56), at(58), at(72))
    settle_history(db, "net", time.time())
    disputes.update(db)
    total = report(db, Pump(watts=100, tariff=1)).total
    assert (total.battery_hours, round(total.grid_hours), total.saved) == (26, 24, 2.6)
    [period] = dataset.read_periods(db, "net")
    assert period.readings.states[[33 * 60, 40 * 60, 57 * 60]].tolist() == [1, -1, -1]
    assert is_sound(db) and not review.queue(db)


def test_a_stop_can_be_given_on_the_page_and_the_command_line(db, tmp_path, pondpower):
    fill(db, 72, battery=SPELLS, interval_s=60)
    config = write_config(tmp_path)
    owner = Visitor(config)
    assert "the pump had stopped" in owner.get("/review/4") and "had stopped" not in owner.get("/review/3")
    assert "Stopped" in owner.post("/labels/stretch", start=str(at(1)), end=str(at(2)), state="stopped")
    pondpower("label", "stretch", at(3), at(4), "Stopped", "--config", config)
    exported = [pondpower("export", what, "--config", config).stdout for what in ("labels", "samples")]
    assert [text.count(",stopped,") for text in exported] == [2, 120]
    (tmp_path / "log.csv").write_text(exported[1])
    assert "Added 0 readings" in pondpower("import", tmp_path / "log.csv", "--config", config).stderr
