"""A run in which the runner names each test, so that we can see what became of any one of them."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agent.core.outcome import Failure, SuiteRun
from agent.testing.logs.lines import without_escapes

Fate = Literal["passed", "skipped", "absent"]

_DURATION = r"(?: \(?[\d.]+ ?m?s\)?)?"
_PASSED = re.compile(
    r"^(?:PASSED (\S+::.+)|(\S+::.+?) PASSED\b.*"  # pytest
    r"| *--- PASS: (\S+).*"  # Go
    r"|test (.+?)(?: - should panic)? \.\.\. ok"  # Cargo
    r"| *ok \d+ - ((?:(?! # ).)+)"  # TAP
    rf"| *[✔✓√] ((?:(?! # ).)+?){_DURATION})$",  # Node, Jest, Vitest and Mocha
    re.MULTILINE,
)
_SKIPPED = re.compile(
    r"^(?:(\S+::.+?) (?:SKIPPED|XFAIL|XPASS)\b.*"
    r"| *--- SKIP: (\S+).*"
    r"|test (.+?)(?: - should panic)? \.\.\. ignored.*"
    r"| *(?:not )?ok \d+ - (.+?) # (?:SKIP|TODO).*"
    rf"| *[✔✖⚠\ufe63] (.+?){_DURATION} # .*"
    r"| *(?:○ skipped|✎ todo|↓) (.+))$",
    re.MULTILINE,
)
# A test's own output and its docstring may come between its name and its result.
_UNITTEST_START = re.compile(r"^(\w+) \(([\w.]+)\)", re.MULTILINE)
_UNITTEST_SKIP = re.compile(r"(?:^|\.\.\. )(?:skipped ['\"]|expected failure$)", re.MULTILINE)
_UNITTEST_STAND_IN = re.compile(r"^unittest\.loader\._FailedTest\.|\.setUp(?:Class|Module)$")
_LINE_NUMBER = re.compile(r" \(line \d+\)")


@dataclass(frozen=True)
class RollCall:
    """A run's result, with the names of the tests that passed and of those that were skipped."""

    run: SuiteRun
    report: str
    """What a model would be shown of it."""
    passed: frozenset[str]
    skipped: frozenset[str]

    def fate_of(self, failure: Failure) -> Fate:
        """What became of a test that failed in another run. A file that did not load stands for its tests."""
        if _is_among(failure, self.passed):
            return "passed"
        # Mocha and its like put the suites' titles before that of a test only when it fails.
        if not self.run.runner and any(failure.name.endswith(f" {title}") for title in self.passed):
            return "passed"
        return "skipped" if _is_among(failure, self.skipped) else "absent"


def read_roll_call(run: SuiteRun, report: str, output: str, root: Path) -> RollCall:
    output = without_escapes(output).replace("\r\n", "\n")
    passed = {_LINE_NUMBER.sub("", "".join(groups)) for groups in _PASSED.findall(output)}
    skipped = {_LINE_NUMBER.sub("", "".join(groups)) for groups in _SKIPPED.findall(output)}
    if run.runner == "unittest":
        pieces = _UNITTEST_START.split(output)[1:]
        for method, owner, rest in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
            name = owner if owner.endswith(f".{method}") else f"{owner}.{method}"
            (skipped if _UNITTEST_SKIP.search(rest) else passed).add(name)
    if run.runner == "node":
        silent_files = {name for name in passed if _defines_node_tests(root, name)}
        passed -= silent_files
        skipped |= silent_files
    passed -= {failure.name for failure in run.failures}
    return RollCall(run, report, frozenset(passed), frozenset(skipped))


def _defines_node_tests(root: Path, name: str) -> bool:
    """Node passes a file under its own name when none of its tests got to report."""
    try:
        return name.endswith(("js", "ts")) and b"node:test" in (root / name).read_bytes()
    except (OSError, ValueError):
        return False


def _is_among(failure: Failure, names: frozenset[str]) -> bool:
    name = _LINE_NUMBER.sub("", failure.name)
    if failure.stands_in:
        holder = re.escape(_UNITTEST_STAND_IN.sub("", name))
        inside = re.compile(rf"(?:^|\.){holder}(?:::|\.|/| > |$)")
        return any(inside.search(each) for each in names)
    without_subtest = re.sub(r" [(\[].*", "", name)
    # Jest lists a test under its suite, by its own title alone.
    title = name.rpartition(" \u203a ")[2]
    return bool({name, without_subtest, title} & names)
