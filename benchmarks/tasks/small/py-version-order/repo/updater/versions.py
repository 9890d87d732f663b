"""Version numbers such as 1.4.2 or v1.4.2."""


def sort_key(version):
    return tuple(version.removeprefix("v").split("."))
