"""Arguments and wiring. Commands import what they need late, so that `--help` stays quick."""
