"""The progress bar of the commands that train."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], object]]:
    """Yields a function to call with the share that is done. The bar is shown on a terminal only."""
    shape = "{desc} {percentage:3.0f}% |{bar}| {elapsed}"
    with tqdm(desc=title, total=100, leave=False, disable=None, bar_format=shape) as bar:
        yield lambda share: bar.update(int(100 * share) - bar.n)
