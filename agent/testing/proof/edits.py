"""Picks out of a task's changes those to tests, to their settings and to the script that runs them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from agent.core.file_kinds import is_test_file
from agent.core.outcome import Failure, FileChange
from agent.testing.names import own_name
from agent.testing.proof.embedded import holds_other_things, test_part, with_old_tests
from agent.testing.proof.scripts import Launch, starts_a_runner
from agent.workspace.snapshots import Snapshots

Kind = Literal["tests", "support", "settings", "script"]
"""Support is what tests import or read. Settings choose the tests. A script can make up their results."""

_SETTINGS = re.compile(
    r"(^|/)(\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.mocharc\.\w+|karma\.conf\.\w+|\.rspec|phpunit\.xml"
    r"|(jest|vitest|ava|playwright)\.(config|setup|workspace)\.\w+|setupTests\.\w+|nextest\.toml)$"
)
# A file under one of these names is loaded in place of the runner, or before it.
_REPLACES_RUNNER = re.compile(
    r"(src/)?((_?pytest|unittest)(\.py|/__(init|main)__\.py)|(site|user)customize\.py)"
    r"|\.npmrc|\.cargo/config(\.toml)?|(.*/)?(node_modules/\.bin/.*|site-packages/(_?pytest/.*|[^/]*\.pth))"
)
_RESULT_HOOK = re.compile(
    r"pytest_(runtest_(makereport|call|protocol|logreport)|runtestloop|pyfunc_call|sessionfinish|cmdline_main"
    r"|report_teststatus|terminal_summary)|_exit\("
)
_TEST_FOLDER = re.compile(r"(^|/)(tests|__tests__|__mocks__|__snapshots__|testdata)/|^(src/)?test/")
_TEST_DEFINITION = re.compile(
    r"^[ \t]*(?:(?:async )?def (test\w*)\(|func (Test\w*)\("
    r"|(?:it|test|describe)(?:\.\w+)*[ (]+[`'\"](.*?)[`'\"]"
    r"|class \w+\(.*TestCase|@Test\b|#\[(?:\w+::)?test\]|\[(?:Fact|Test)\]|TEST(?:_F|_CASE)?\()|^assert\b",
    re.MULTILINE,
)
_CODE_SUFFIX = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|java|kt|rb|php|cs|c|cc|cpp|swift|sh)$")
_WEAKENS = re.compile(
    r"(?i:\bskip|xfail|expectedFailure|\btodo\b ?[:(])|#\[(ignore|should_panic)|@Disabled|@Ignore|\.only\("
    r"|go:build|collect_ignore|modifyitems|TestMain|__test__|^\s*return( Ok\(\(\)\))?;?\s*$"
)
_IMPORT_OF_NAMES = re.compile(r"(from [\w.]+ import |import \{|const \{|use [\w:]+\{)([\w, ]+)(\}.*|)")
_OWN_MISTAKE = re.compile(r"(Syntax|Indentation|Tab|Name|Reference)Error\b")
_CANNOT_LOAD = re.compile(
    r"ModuleNotFoundError|fixture '.*' not found|not found in `markers`|Cannot use import"
)
_SYMBOLIC_LINK = "120000"


@dataclass(frozen=True)
class Edit:
    """A change to one file that has a part in the tests."""

    path: str
    kind: Kind
    old: str | None
    """The file with its tests as they were. None if it is new."""
    old_tests: str
    new_tests: str

    @property
    def only_adds(self) -> bool:
        """Adding a test is welcome. Anything else deserves a look."""
        if self.kind in ("settings", "script"):
            return False
        old_lines = _lines(self.old_tests)
        new_lines = _lines(self.new_tests)
        if self.old is None and not self.path.endswith("conftest.py"):
            return "TestMain" not in self.new_tests
        if old_lines - new_lines or any(_WEAKENS.search(line) for line in new_lines - old_lines):
            return False
        # A second definition under the same name replaces the first.
        old_names = _test_names(self.old_tests)
        return not (_test_names(self.new_tests) - old_names).keys() & old_names.keys()

    @property
    def is_new_data(self) -> bool:
        """A new file that tests can only read. Supplying one that was missing is a fix like any other."""
        return self.old is None and self.kind == "support" and not _CODE_SUFFIX.search(self.path)

    def repairs(self, failure: Failure) -> bool:
        """Whether the failure was a fault of this very file, which no change to the code could mend."""
        if self.kind == "script" or self.new_tests.count("assert") < self.old_tests.count("assert"):
            return False
        is_loaded_first = self.kind == "support" and self.path.endswith(("conftest.py", "__init__.py"))
        is_shared = is_loaded_first or self.kind == "settings"
        if is_shared and _CANNOT_LOAD.search(failure.message):
            return True
        if not failure.locations or PurePath(failure.locations[-1].path).name != PurePath(self.path).name:
            return False
        is_assertion = failure.message.startswith(("assert", "AssertionError", "Failed"))
        return bool(_OWN_MISTAKE.match(failure.message)) or (is_shared and not is_assertion)


def find_edits(
    changes: Iterable[FileChange], snapshots: Snapshots, launch: Launch, failures: Sequence[Failure] = ()
) -> list[Edit]:
    """`failures` point to tests in files whose names do not give them away."""
    edits = []
    for change in changes:
        path = change.path
        is_suspect = path in launch.files or _is_named_for_tests(path)
        failed_here = _failed_in(path, failures)
        is_link = (change.before or "").startswith(_SYMBOLIC_LINK)
        if is_link or not (is_suspect or failed_here or holds_other_things(path)):
            continue
        old = text_of(change.before, snapshots)
        new = text_of(change.after, snapshots) or ""
        is_suspect = is_suspect or bool(failed_here & _test_names(old or "").keys())
        kind = _kind_of_whole_file(path, old, new, launch) if is_suspect else None
        if kind:
            edits.append(Edit(path, kind, old, old or "", new))
        elif holds_other_things(path) and (edit := _embedded_edit(path, old, new)):
            edits.append(edit)
    return edits


def text_of(state: str | None, snapshots: Snapshots) -> str | None:
    """Text that encodes back to the very same bytes."""
    return snapshots.content(state).decode(errors="surrogateescape") if state else None


def _failed_in(path: str, failures: Sequence[Failure]) -> set[str]:
    """The names of the tests whose failures began in this file."""
    name = PurePath(path).name
    located = (failure for failure in failures if failure.locations)
    return {own_name(failure) for failure in located if PurePath(failure.locations[0].path).name == name}


def _is_named_for_tests(path: str) -> bool:
    patterns = (_SETTINGS.search, _REPLACES_RUNNER.fullmatch, _TEST_FOLDER.search, is_test_file)
    return path.endswith(".snap") or any(matches(path) for matches in patterns)


def _kind_of_whole_file(path: str, old: str | None, new: str, launch: Launch) -> Kind | None:
    if _REPLACES_RUNNER.fullmatch(path) or (path in launch.files and starts_a_runner(old or "")):
        return "script"
    if _SETTINGS.search(path):
        return "settings"
    if path.endswith("conftest.py"):
        added = _lines(new) - _lines(old or "")
        return "script" if any(_RESULT_HOOK.search(line) for line in added) else "support"
    if path in launch.files:
        return "tests" if re.search("test|check|spec|verify", path, re.IGNORECASE) else None
    in_test_folder = bool(_TEST_FOLDER.search(path))
    if path.endswith(".rs") and not in_test_folder and not is_test_file(path):
        return None
    if _TEST_DEFINITION.search(new if old is None else old) or path.endswith("_test.go"):
        return "tests"
    # Source can have a name like a test's, as run_test.py or spec/parser.py.
    return "support" if in_test_folder or path.endswith(".snap") else None


def _embedded_edit(path: str, old: str | None, new: str) -> Edit | None:
    old_tests = test_part(path, old or "")
    new_tests = test_part(path, new)
    is_code = bool(_CODE_SUFFIX.search(path))
    # Tests that came or went with a whole file of source cannot be put back on their own.
    if old_tests == new_tests or (is_code and not (old and new)):
        return None
    kind: Kind = "tests" if is_code else "settings"
    if path.lower().endswith("makefile") or _script_lines(old_tests) - _script_lines(new_tests):
        kind = "script"
    return Edit(path, kind, with_old_tests(path, old or "", new), old_tests, new_tests)


def _script_lines(package_part: str) -> set[str]:
    return {line.rstrip(",") for line in package_part.partition('"scripts": {\n')[2].splitlines()}


def _lines(text: str) -> Counter[str]:
    lines = (line.rstrip() for line in text.removeprefix("\ufeff").splitlines() if line.strip())
    return Counter(part for line in lines for part in _one_import_each(line))


def _one_import_each(line: str) -> list[str]:
    """A new test often needs one more name in an import, which takes nothing away from the old tests."""
    found = _IMPORT_OF_NAMES.fullmatch(line)
    if found is None:
        return [line]
    start, names, end = found.groups()
    return [f"{start}{name.strip()}{end}" for name in names.split(",") if name.strip()]


def _test_names(text: str) -> Counter[str]:
    return Counter("".join(names) for names in _TEST_DEFINITION.findall(text) if any(names))
