"""The commands import these from here. They are defined in `sign`."""

from .sign import open_checked, read_checked

__all__ = ["open_checked", "read_checked"]
