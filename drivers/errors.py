"""The errors that pondpower reports in one line, with no traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

APT_LIBRARIES = "/usr/lib/python3/dist-packages"  # the installer puts this on the path
APT_PACKAGES = {"plot": "python3-matplotlib"}  # for each extra that apt can supply


class PondpowerError(Exception):
    """The root of them all. The message names the cause and, where there is one, the fix."""

    exit_status = 1


class ConfigError(PondpowerError):
    """The settings or the installation are wrong, and trying again cannot help."""

    exit_status = 78  # EX_CONFIG: the service is not restarted


class SensorError(PondpowerError):
    """The device is absent or failed, and must be opened again."""


class BrokerError(PondpowerError):
    """The MQTT broker cannot be reached, or will not do what is asked."""


class InputError(PondpowerError):
    """A file, label or command from the user cannot be used."""


class ModelError(PondpowerError):
    """A model file cannot be used."""


class StoreError(PondpowerError):
    """The database cannot be read or written."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional dependency."""
    try:
        yield
    except ImportError as error:
        if extra in APT_PACKAGES and APT_LIBRARIES in sys.path:
            advice = f"run sudo apt install {APT_PACKAGES[extra]}"
        else:
            advice = f"in the pondpower folder, run pip install '.[{extra}]'"
        raise ConfigError(f"{error.name} is missing: {advice}") from error
