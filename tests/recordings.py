"""A whole file at once, for the tests that compare what was read."""

from pondpower.drivers.files.reader import DEFAULTS, stream_recording
from pondpower.drivers.recording import Recording


def read_recording(path, options=DEFAULTS):
    return Recording.join(stream_recording(path, options))
