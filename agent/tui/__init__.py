"""The conversation in a terminal.

From the outside in: `app` takes the keys, `driver` does one job at a time, `commands` are the jobs that
start with a slash, `chat` holds the open session, and `presenter` draws its events on the `screen`.

The first paint imports only `app`, `screen` and its widgets. `driver` then brings in the engine.
"""
