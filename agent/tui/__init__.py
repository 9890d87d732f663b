"""The conversation in a terminal.

The first paint imports only `app`, `screen` and its widgets. `driver` then brings in the engine.
"""
