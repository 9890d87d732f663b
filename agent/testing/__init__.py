"""Finds and runs a project's tests, reads their logs, and knows whether the last result still holds."""
