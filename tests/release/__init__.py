"""Holds every later version to what release 0.1.0 (commit a433202) offered and stored.

A version may add to that surface, and may not take from it. These tests use the command line, the Python
API and the documented files alone, so they pass unchanged in a checkout of the release itself.

The folder 0.1.0 was written by record.py in that checkout. Never edit it to make a test pass.
"""
