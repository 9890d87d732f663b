"""How many tests passed, by the runner's own account."""

import re


def count_passed(summary: str) -> int | None:
    if ran := re.search(r"Ran (\d+) tests?", summary):
        return int(ran[1]) - sum(map(int, re.findall(r"(?:failures|errors|skipped)=(\d+)", summary)))
    of_tests = re.sub(r"Test (?:Files|Suites)[^;]*", "", summary)
    counts = re.findall(r"(\d+) passed|\bpass (\d+)", of_tests)
    if counts or re.search(r"\d+ (?:failed|skipped)", summary):
        return sum(int(first or second) for first, second in counts)
    return None
