"""Farthing, a coding agent with a built-in token economy.

The names exported here are the Python API. Everything else in the package is internal.
"""

__version__ = "0.1.0"
