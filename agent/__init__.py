"""Farthing, a coding agent with a built-in token economy.

The names exported here are the Python API. Everything else in the package is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = ["FarthingError", "Result", "events", "run"]

if TYPE_CHECKING:
    from agent import events
    from agent.api import run
    from agent.core.errors import FarthingError
    from agent.events import Result
else:

    def __getattr__(name):
        """Every command imports this package, and `--help` must not wait for the engine."""
        if name == "events":
            return import_module("agent.events")
        if module := {"FarthingError": "core.errors", "Result": "events", "run": "api"}.get(name):
            return getattr(import_module(f"agent.{module}"), name)
        raise AttributeError(f"module 'agent' has no attribute {name!r}")
