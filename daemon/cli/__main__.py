"""Lets one pondpower process start another with the same Python."""

from .main import main

main()
