"""What each colour means, in every picture. The states have the colours of the web page."""

from ...drivers.reading import State

STATES = {State.BATTERY: "#f0a81c", State.GRID: "#4a90dd"}
LINE = "#17222d"  # not blue, which means grid
WRONG = "#b0005a"
