"""Decides whether to offer an update."""

from updater.versions import sort_key


def latest(releases):
    return max(releases, key=sort_key)


def update_available(installed, releases):
    return sort_key(latest(releases)) > sort_key(installed)
