"""One site's lessons as examples, of a size that a small machine can train on."""

from collections.abc import Sequence

from ...drivers.reading import Measures
from ..inputs.site import Site
from ..inputs.stream import InputStream, Names
from .examples import Examples, thin
from .teaching import Lesson

MAX_ROWS = 40_000


def site_examples(lessons: Sequence[Lesson], names: Names, measures: Measures, site: Site | None) -> Examples:
    """If there are too many, the owner's labels are kept first, and then the newest."""
    kept: list[tuple[bool, Examples]] = []
    for readings, labels, trust in sorted(lessons, key=lambda lesson: lesson.readings.times[0]):
        blocks = InputStream(names, measures, site).blocks(readings.times, readings.volts, readings.amps)
        for rows, part in thin(readings, (inputs for _, inputs in blocks), names, measures):
            by_owner = labels[rows] >= 0
            if part.size:
                kept.append((bool(by_owner.any()), part.only(by_owner + trust * ~by_owner)))
            while sum(part.size for _, part in kept) > MAX_ROWS:
                dropped = min(range(len(kept)), key=lambda index: kept[index][0])
                del kept[dropped]
                if dropped < len(kept):
                    kept[dropped][1].starts[0] = True
    return Examples.join(part for _, part in kept)
