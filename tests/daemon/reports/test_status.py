from pages import Visitor, write_config

from pondpower.daemon.config import parse_config
from pondpower.daemon.datadir import sole_use
from pondpower.daemon.learning import model_history
from pondpower.daemon.reports.status import read_status


def test_a_damaged_model_history_is_reported_with_no_daemon(tmp_path):
    config = parse_config({"data_dir": ".", "sensor": {"kind": "simulated", "measures": "net"}}, tmp_path)
    assert not read_status(config).problems
    (tmp_path / model_history.FOLDER).mkdir()
    model_history.history_path(tmp_path).write_text("{")
    assert "history.json cannot be read" in read_status(config).problems["model"]


def test_a_daemon_that_does_not_answer_is_not_said_to_be_stopped_or_well(tmp_path, pondpower):
    config = write_config(tmp_path)
    with sole_use(tmp_path, "held, as by a daemon that is stuck"):
        assert "is not answering" in pondpower("dismiss", "--config", config, ok=False).stderr
        assert "is not answering" in Visitor(config).post("/labels/now", 400, state="grid")
        assert "0 readings" not in pondpower("status", "--config", config).stdout
        assert "systemctl restart" in pondpower("doctor", "--config", config, ok=False).stdout
