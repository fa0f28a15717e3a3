"""From labelled or simulated readings to weights."""
