"""From a plugged-in sensor to a config that works."""
