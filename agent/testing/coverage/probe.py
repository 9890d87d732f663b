"""Runs inside the user's Python, as `sitecustomize` and as a pytest plugin, from a temporary folder.

It narrows a run to some wanted tests and a sample of the others, and writes the lines that each executes
to a file of JSON lines beside itself. It has to work on Python 3.8 with the standard library alone.

PYTEST_DONT_REWRITE: without this word pytest warns that the module is loaded already, and a project may
turn warnings into errors.
"""

from __future__ import annotations

import atexit
import errno
import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any

_FOLDER = Path(__file__).parent
_CURRENT_TEST = "FARTHING_PROBED_TEST"
# A test that runs more lines than this is in a loop, and has shown what it executes.
_MOST_STEPS = 500_000
# Audit events that change a folder, each with the number of its arguments that are paths.
_CHANGES = {"os.remove": 1, "os.rmdir": 1, "os.mkdir": 1, "os.rename": 2, "shutil.rmtree": 1}
# To explain a failure, runners print and compare the project's objects. Only failing tests run that code.
_REPORTERS = (
    "_pytest/assertion/util.py",
    "_pytest/_io/saferepr.py",
    "_pytest/reports.py",
    "unittest/util.py",
)


class Tracer:
    """Collects the lines of the repository that run between `start` and `stop`."""

    def __init__(self, root: str):
        self._root = root + os.sep
        self._names: dict[str, str] = {}
        self._lines: dict[str, set[int]] = {}
        self._steps = 0
        self._reporting = False

    def start(self) -> None:
        self._lines = {}
        self._steps = 0
        self._reporting = False
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    def stop(self) -> dict[str, list[int]]:
        sys.settrace(None)
        threading.settrace(None)
        return {name: sorted(lines) for name, lines in list(self._lines.items())}

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        filename = frame.f_code.co_filename
        if self._reporting:
            return None
        if filename.endswith(_REPORTERS):
            self._reporting = True
            return self._on_reporter_event
        if filename not in self._names:
            self._names[filename] = self._name_in_repository(filename)
        # An import runs once, in whichever test comes first, so it says nothing about that test.
        if not self._names[filename] or frame.f_code.co_name == "<module>":
            return None
        return self._on_line

    def _on_reporter_event(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "return":
            self._reporting = False
        return self._on_reporter_event

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line":
            self._lines.setdefault(self._names[frame.f_code.co_filename], set()).add(frame.f_lineno)
            self._steps += 1
            if self._steps > _MOST_STEPS:
                sys.settrace(None)
        return self._on_line

    def _name_in_repository(self, filename: str) -> str:
        path = os.path.realpath(filename)
        if not path.startswith(self._root) or "site-packages" in path or not path.endswith(".py"):
            return ""
        return path[len(self._root) :]


class Probe:
    """Chooses the tests to run, and writes down what each of them executed."""

    def __init__(self) -> None:
        self._orders = json.loads((_FOLDER / "orders.json").read_text(encoding="utf-8"))
        self.root: str = self._orders["root"]
        self.tracer = Tracer(self.root)
        self.under_pytest = False
        self.failed = False

    def is_failing(self, name: str) -> bool:
        """A runner puts the parameters of a subtest after the name."""
        return any(known == name or known.startswith(name + " ") for known in self._orders["failing"])

    def is_wanted(self, name: str) -> bool:
        """A failing test or, where none fails, one that resembles the task."""
        dotted = name.partition("[")[0].replace("::", ".")
        return self.is_failing(name) or any(dotted.endswith("." + each) for each in self._orders["similar"])

    def is_late(self) -> bool:
        return bool(time.time() > self._orders["deadline"])

    def choose(self, tests: list[Any], name_of: Callable[[Any], str]) -> list[Any]:
        """The other tests come from beside the wanted ones, which they resemble, and from all over."""
        wanted = [at for at, test in enumerate(tests) if self.is_wanted(name_of(test))]
        others = sorted(set(range(len(tests))).difference(wanted))
        wanted = _spread(wanted, self._orders["most_wanted"])
        if not (self.run_example() or wanted):
            return []
        half = self._orders["most_others"] // 2
        by_distance = sorted(others, key=lambda at: min(abs(at - other) for other in wanted or [0]))
        sample = by_distance[:half] + _spread(sorted(by_distance[half:]), half)
        # One other test goes first, or set-up that happens only once would be blamed on a wanted one.
        return [tests[at] for at in sample[:1] + wanted + sample[1:]]

    def run_example(self) -> bool:
        """Records it as the test with no name. One that cannot run as it stands is no evidence."""
        if not self._orders["example"]:
            return False
        is_usable = True
        self.tracer.start()
        try:
            exec(compile(self._orders["example"], "<example>", "exec"), {"__name__": "__main__"})
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            is_missing_something = isinstance(error, (NameError, ImportError, OSError))
            is_usable = not (is_missing_something and frames[-1].filename == "<example>")
        lines = self.tracer.stop()
        if is_usable:
            self.write({"test": "", "lines": lines})
        return is_usable

    def begin(self, name: str) -> None:
        os.environ[_CURRENT_TEST] = name
        self.failed = False
        self.tracer.start()

    def end(self, name: str) -> None:
        lines = self.tracer.stop()
        os.environ.pop(_CURRENT_TEST, None)
        # A test that does not do what it did in the real run is no evidence.
        if self.failed == self.is_failing(name):
            self.write({"test": name, "wanted": self.is_wanted(name), "lines": lines})

    def write(self, record: dict[str, Any]) -> None:
        with (_FOLDER / f"{os.getpid()}.jsonl").open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")


def _spread(items: list[int], most: int) -> list[int]:
    if len(items) <= most:
        return items
    return [items[at * len(items) // most] for at in range(most)]


def _pytest_plugin(probe: Probe) -> object:
    import pytest

    def name_of(item: Any) -> str:
        return str(item.config.cwd_relative_nodeid(item.nodeid))

    class Plugin:
        """The hooks that narrow and trace a run."""

        @pytest.hookimpl(hookwrapper=True)
        def pytest_load_initial_conftests(self, early_config: Any) -> Iterator[None]:
            early_config.known_args_namespace.no_cov = True
            yield

        @pytest.hookimpl(hookwrapper=True)
        def pytest_cmdline_main(self, config: Any) -> Iterator[None]:
            # One process, no stop at the first failure, no report files and no time spent on tracebacks.
            vars(config.option).update(numprocesses=0, maxfail=0, xmlpath=None, htmlpath=None, tbstyle="no")
            config.option.continue_on_collection_errors = True
            yield

        @pytest.hookimpl(hookwrapper=True)
        def pytest_collection_modifyitems(self, items: list[Any]) -> Iterator[None]:
            yield
            items[:] = probe.choose(items, name_of)

        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
            probe.begin(name_of(item))
            yield
            probe.end(name_of(item))
            if probe.is_late():
                item.session.shouldstop = "out of time"

        def pytest_runtest_logreport(self, report: Any) -> None:
            if report.failed:
                probe.failed = True

    return Plugin()


def pytest_addoption(parser: Any, pluginmanager: Any) -> None:
    """The first hook that pytest calls on a plugin. A pytest that a test starts is left alone."""
    if _CURRENT_TEST not in os.environ:
        _probe.under_pytest = True
        pluginmanager.register(_pytest_plugin(_probe))


def _watch_unittest(probe: Probe) -> None:
    import unittest

    run_suite = unittest.TextTestRunner.run
    run_test = unittest.TestCase.run

    def flatten(suite: Any) -> list[Any]:
        if not isinstance(suite, unittest.TestSuite):
            return [suite]
        return [test for part in suite for test in flatten(part)]

    def run_chosen(runner: Any, suite: Any) -> Any:
        if probe.under_pytest:
            return run_suite(runner, suite)
        runner.failfast = False
        setattr(unittest.TestCase, "run", run_traced)  # noqa: B010
        return run_suite(runner, unittest.TestSuite(probe.choose(flatten(suite), lambda test: test.id())))

    def run_traced(test: Any, result: Any = None) -> Any:
        if result is None or _CURRENT_TEST in os.environ:
            return run_test(test, result)
        problems = len(result.failures) + len(result.errors)
        probe.begin(test.id())
        run_test(test, result)
        probe.failed = len(result.failures) + len(result.errors) > problems
        probe.end(test.id())
        if probe.is_late():
            result.stop()
        return result

    setattr(unittest.TextTestRunner, "run", run_chosen)  # noqa: B010


def _refuse_writes(root: str) -> None:
    """As the sandbox would: a part of the suite must not overwrite what the whole of it left."""

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            paths = arguments[:1]
        elif event in _CHANGES and arguments[-1] in (-1, None):  # Otherwise it is relative to an open folder.
            paths = arguments[: _CHANGES[event]]
        else:
            return
        for path in (os.path.realpath(os.fsdecode(each)) for each in paths if not isinstance(each, int)):
            if path.startswith(root + os.sep) and not path.startswith(os.path.realpath(_FOLDER)):
                raise PermissionError(errno.EROFS, "Read-only while coverage is recorded", path)

    sys.addaudithook(audit)


def install() -> None:
    """Called as each Python process starts. What a test's child process executes counts for that test."""
    _refuse_writes(_probe.root)
    parent = os.environ.get(_CURRENT_TEST)
    if parent is None:
        _watch_unittest(_probe)
    else:
        atexit.register(lambda: _probe.write({"test": parent, "lines": _probe.tracer.stop()}))
        _probe.tracer.start()


_probe = Probe()
