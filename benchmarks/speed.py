"""Measures each row beside its peer or limit, and prints a table: `python benchmarks/speed.py [PART ...]`."""

import os
import sys
from importlib import import_module
from pathlib import Path

PARTS = ("model", "file", "page", "store", "command", "daemon")

if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))  # for its stand-ins
    print("| What | pondpower | Against | | Ratio |\n|---|--:|--:|---|--:|")
    for part in sys.argv[1:] or PARTS:
        for what, ours, peer, unit, name in import_module(f"{part}_speed").rows():
            print(f"| {what} | {ours:.3g} {unit} | {peer:.3g} {unit} | {name} | {peer / ours:.1f} |", flush=True)
