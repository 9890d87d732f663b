"""What a file's name says about its part in a project."""

import re

_TEST = re.compile(
    r"(^|/)(tests?|__tests__|specs?|testdata|\w+[_.][tT]ests?|Tests)/"
    r"|(^|/)(test_[^/]*|conftest\.py|tests?\.\w+)$"
    r"|([._-](test|spec|unittest)s?|[a-z0-9](Tests?|Spec))\.\w+$"
)
_VENDORED = re.compile(
    r"(^|/)(_?vendor(ed)?|node_modules|third[_-]?party|(site|dist)-packages|\.?venv|Pods|dist)/|\.min\.\w+$"
)


def is_test_file(name: str) -> bool:
    return bool(_TEST.search(name))


def is_prose_or_data(name: str) -> bool:
    return name.endswith((".md", ".rst", ".json", ".lock", ".log", ".csv"))


def is_vendored(name: str) -> bool:
    return bool(_VENDORED.search(name))


def source_first(name: str) -> tuple[bool, bool, str]:
    """A sort key: the project's own code, then its tests, then other people's code."""
    return is_vendored(name), is_test_file(name), name
