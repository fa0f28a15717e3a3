"""Rebuild the shipped weights from the simulator alone: `python -m pondpower.models.pretrain`."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import click

from .modelfile import WEIGHTS
from .training.pretraining import RECIPES, rebuild

# The last bits of a sum depend on the number of threads and on the vector instructions, and training magnifies them.
SAME_ARITHMETIC = {
    "OPENBLAS_NUM_THREADS": "1",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


@click.command()
@click.option("--out", type=click.Path(exists=True, file_okay=False, writable=True, path_type=Path), default=WEIGHTS)
@click.option(
    "--share", type=click.FloatRange(0, 10, min_open=True), default=1.0, help="Of the usual number of plants."
)
def main(out: Path, share: float) -> None:
    """Write the live and the hindsight models, each on a core of its own."""
    os.environ.update(SAME_ARITHMETIC)
    with ProcessPoolExecutor(len(RECIPES), get_context("spawn")) as pool:
        for paths in pool.map(partial(rebuild, folder=out, share=share, report=print), RECIPES):
            click.echo("\n".join(f"Wrote {path}" for path in paths))


if __name__ == "__main__":
    main()
