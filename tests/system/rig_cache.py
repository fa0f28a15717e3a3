"""Builds a rig with its script in rigs/, and keeps it in .rigs/ until what it is made from changes."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
SCRIPTS = Path(__file__).with_name("rigs")
PYPROJECT = tomllib.loads((PROJECT / "pyproject.toml").read_text())
DEPENDENCIES = PYPROJECT["project"]["dependencies"]


def rig(name, *arguments, requirements=(), made_from=""):
    """The script gets `arguments` after the folder, and `requirements` for pip as the lines of $REQUIREMENTS."""
    folder = PROJECT / ".rigs" / "-".join([name, *arguments])
    script, stamp = SCRIPTS / f"{name}.sh", folder / "built-from"
    environment = os.environ | {"PYTHON": sys.executable, "REQUIREMENTS": "\n".join(requirements)}
    recipe = hashlib.sha256(f"{folder}{script.read_text()}{requirements}{made_from}".encode()).hexdigest()
    folder.parent.mkdir(exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != recipe:
            shutil.rmtree(folder, ignore_errors=True)
            command = ["bash", script, folder, *arguments]
            done = subprocess.run(command, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, f"{script.name} failed:\n{done.stdout}{done.stderr}"
            stamp.write_text(recipe)
    return folder
