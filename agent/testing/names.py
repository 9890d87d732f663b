"""The parts of a test's id, which each runner spells in its own way."""

import re

from agent.core.outcome import Failure

_BETWEEN_PARTS = re.compile(r"::| > | \u203a ")
_UNITTEST_ID = re.compile(r"\w+(?:\.\w+){2,}(?= [(\[]|$)")


def own_name(failure: Failure) -> str:
    """The name as it stands in the test's source: without its file, class or parameters."""
    if dotted := _UNITTEST_ID.match(failure.name):
        return dotted[0].rpartition(".")[2]
    if re.match(r"Test\w*/", failure.name):
        return failure.name.partition("/")[0]
    return _BETWEEN_PARTS.split(failure.name.partition("[")[0])[-1]


def is_named_in(task: str, failure: Failure) -> bool:
    """Whether the task mentions this test: by its own name, or by its file or class taken as a whole."""
    parts = _BETWEEN_PARTS.split(failure.name.partition("[")[0])
    file_name = parts[0].rpartition("/")[2]
    for spelling in {*parts, file_name, own_name(failure)}:
        # A plain word, such as the module name "tests", is no mention.
        is_telling = spelling == failure.name or re.search(r"[\W_\d]|.[A-Z]", spelling)
        if is_telling and re.search(rf"(?<!\w){re.escape(spelling)}(?!\w|::)", task):
            return True
    return False
