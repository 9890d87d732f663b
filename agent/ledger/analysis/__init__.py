"""Explains a bill from a session's events."""
