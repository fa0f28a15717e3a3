import errno
import os
import queue
import threading
from pathlib import Path

import pytest
from brokers import wait_for

from pondpower.daemon.config import parse_config
from pondpower.daemon.datadir import job_folder, sole_use
from pondpower.daemon.learning import attempts, job, model_history, registry
from pondpower.daemon.learning.retrainer import KILLED, Retrainer


def test_a_killed_retrain_is_not_blamed_on_its_last_remark():
    said = queue.Queue()
    retrainer = Retrainer(Path("unused"), lambda *result: said.put(result))
    retrainer._command = ["sh", "-c", "echo Waiting >&2; kill -9 $$"]
    retrainer.start()
    assert said.get(timeout=30) == (False, KILLED)


def test_a_failing_disk_is_noted_as_the_cause(tmp_path):
    def retrain():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.raises(OSError, match="No space"):
        attempts.run(tmp_path, retrain)
    assert attempts.last(tmp_path, None).error == "No space left on device"


def test_a_retrain_that_waited_for_the_daemons_own_leaves_its_own_trace(tmp_path, monkeypatch):
    config = parse_config({"data_dir": ".", "sensor": {"kind": "simulated", "measures": "net"}}, tmp_path)
    if_killed = []
    monkeypatch.setattr(job, "settle_history", lambda *_: if_killed.append(attempts.last(tmp_path, None)))
    owners = threading.Thread(target=job.retrain, args=[config])
    with sole_use(job_folder(tmp_path, registry.JOB), "held"):
        owners.start()
        wait_for(lambda: registry.busy(tmp_path))
        attempts.run(tmp_path, lambda: model_history.Outcome(0, False, "the daemon's own"))
    owners.join()
    assert [attempt.ended for attempt in if_killed] == [False]
