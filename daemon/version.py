"""The release. It stands here because reading package metadata would cost the daemon a megabyte."""

VERSION = "0.2.0"
