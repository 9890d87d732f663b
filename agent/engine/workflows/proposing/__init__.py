"""Propose and test: the runtime chooses the code, the model only rewrites it, and the tests judge."""
