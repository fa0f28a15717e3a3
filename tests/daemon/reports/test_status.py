from pondpower.daemon.config import parse_config
from pondpower.daemon.learning import model_history
from pondpower.daemon.reports.status import read_status


def test_a_damaged_model_history_is_reported_with_no_daemon(tmp_path):
    config = parse_config({"data_dir": ".", "sensor": {"kind": "simulated", "measures": "net"}}, tmp_path)
    assert not read_status(config).problems
    (tmp_path / model_history.FOLDER).mkdir()
    model_history.history_path(tmp_path).write_text("{")
    assert "history.json cannot be read" in read_status(config).problems["model"]
