"""Remembers values that are slow to look up."""


class Cache:
    def __init__(self):
        self._values = {}

    def get(self, key, load):
        if key not in self._values:
            self._values[key] = load(key)
        return self._values[key]

    def forget(self, key):
        self._values.pop(key, None)
