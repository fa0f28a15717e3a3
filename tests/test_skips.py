"""In CI a skipped test is a failure. On a user's machine it is not."""

import os
import shutil
import subprocess
import sys

import pytest
from project import ROOT

SKIPS = {
    "mark": "@pytest.mark.skipif(True, reason='needs a pump')\ndef test_it(): pass",
    "fixture": "@pytest.fixture\ndef pump(): pytest.skip('needs a pump')\ndef test_it(pump): pass",
    "body": "def test_it(): pytest.skip('needs a pump')",
    "module": "pytest.skip('needs a pump', allow_module_level=True)",
    "import": "pytest.importorskip('no_such_pump', reason='needs a pump')",
}
NEEDS_DATA = {"data": "def test_it(shared): pass"}


@pytest.fixture
def run(tmp_path):
    """Run pytest with the project's conftest.py, on a test that passes and on the files given."""

    def run(files, *words, **variables):
        shutil.copy(ROOT / "tests/conftest.py", tmp_path)
        for name, text in {"passing": "def test_it(): pass", **files}.items():
            (tmp_path / f"test_{name}.py").write_text(f"import pytest\n{text}\n")
        kept = {key: value for key, value in os.environ.items() if not key.startswith(("PYTEST_", "PONDPOWER_"))}
        command = [sys.executable, "-m", "pytest", "-q", "-o", f"pythonpath='{ROOT / 'tests'}'", *words]
        done = subprocess.run(command, cwd=tmp_path, env=kept | variables, capture_output=True, text=True)
        return done.returncode, done.stdout

    return run


def test_a_user_may_skip(run):
    status, said = run(SKIPS)
    assert status == 0 and "1 passed, 5 skipped" in said, said


@pytest.mark.parametrize("words", [["--continue-on-collection-errors"], ["-n", "1"]], ids=["alone", "xdist"])
def test_in_ci_every_kind_of_skip_fails_and_gives_its_reason(run, words):
    status, said = run(SKIPS, *words, PONDPOWER_NO_SKIPS="1")
    assert status != 0 and "1 failed, 1 passed, 4 errors" in said, said
    for name in SKIPS:
        assert f"needs a pump, and PONDPOWER_NO_SKIPS=1 makes that a failure (test_{name}.py:" in said


@pytest.mark.parametrize("words", [[], ["-n", "1"]], ids=["alone", "xdist"])
def test_with_no_test_data_its_tests_are_left_out_and_it_says_so(run, words):
    status, said = run(NEEDS_DATA, *words, PONDPOWER_NO_SKIPS="1")
    assert status == 0 and "1 passed in" in said and "were left out" in said, said


def test_with_test_data_nothing_is_left_out(run, tmp_path):
    status, said = run(NEEDS_DATA, PONDPOWER_TEST_DATA=str(tmp_path))
    assert status == 0 and "2 passed in" in said and "left out" not in said, said


def test_a_misspelt_folder_of_test_data_is_a_failure(run):
    status, said = run(NEEDS_DATA, PONDPOWER_TEST_DATA="shraed")
    assert status != 0 and "names shraed, which is not a folder" in said, said
