"""The command line. Commands import what they need when they run, so that `--help` stays quick."""

from agent.cli.root import main

__all__ = ["main"]
