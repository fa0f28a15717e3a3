"""Room for a long job's temporary files: in `data_dir`, because /tmp may be held in memory."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .control import sole_use
from .store.database import make_data_dir


@contextmanager
def scratch_folder(data_dir: Path, job: str) -> Iterator[Path]:
    """Empty, and held against another job of the same kind. What a power cut left there is removed."""
    make_data_dir(data_dir)
    held = data_dir / f".{job}"
    held.mkdir(exist_ok=True)
    with sole_use(held, f"another {job} is running. Try again when it has finished"):
        folder = held / "files"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(held)
