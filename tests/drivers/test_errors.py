"""The advice for a library that is missing."""

import sys

import pytest

from pondpower.drivers.errors import APT_LIBRARIES, ConfigError, needs_extra


@pytest.mark.parametrize(
    ("extra", "path", "advice"),
    [
        ("plot", [APT_LIBRARIES], "run sudo apt install python3-matplotlib"),
        ("plot", [], "run pip install '.[plot]'"),
        ("demo", [APT_LIBRARIES], "run pip install '.[demo]'"),
    ],
)
def test_apt_is_advised_only_where_it_would_help(monkeypatch, extra, path, advice):
    with monkeypatch.context() as patch, pytest.raises(ConfigError) as caught, needs_extra(extra):
        patch.setattr(sys, "path", path)
        raise ImportError(name="library")
    assert str(caught.value).endswith(advice)
