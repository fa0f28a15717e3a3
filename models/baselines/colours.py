"""What each colour means, in every picture."""

from ...drivers.reading import State

STATES = {State.BATTERY: "#1b9e77", State.GRID: "#d95f02"}
WRONG = "#b0005a"
