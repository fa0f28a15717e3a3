import re

from project import ROOT

from pondpower.daemon.problems import PROBLEMS


def test_the_blueprint_starts_with_every_problem_chosen():
    chosen = re.findall(r"- binary_sensor\.pond_problem_(\w+)", (ROOT / "deploy/blueprint.yaml").read_text())
    assert set(PROBLEMS) <= set(chosen)
