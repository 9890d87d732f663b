"""Runs inside the user's Python, as `sitecustomize` and as a pytest plugin, from a temporary folder.

It narrows a run to some failing tests and a sample of passing ones, and writes the lines that each executes
to a file of JSON lines beside itself. It has to work on Python 3.8 with the standard library alone.

PYTEST_DONT_REWRITE: without this word pytest warns that the module is loaded already, and a project may
turn warnings into errors.
"""

from __future__ import annotations

import atexit
import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any

_FOLDER = Path(__file__).parent
_CURRENT_TEST = "FARTHING_PROBED_TEST"
# A test that runs more lines than this is in a loop, and has shown what it executes.
_MOST_STEPS = 500_000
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
        self.tracer = Tracer(self._orders["root"])
        self.under_pytest = False
        self.failed = False

    def is_failing(self, name: str) -> bool:
        """A runner puts the parameters of a subtest after the name."""
        return any(known == name or known.startswith(name + " ") for known in self._orders["failing"])

    def is_late(self) -> bool:
        return bool(time.time() > self._orders["deadline"])

    def choose(self, tests: list[Any], name_of: Callable[[Any], str]) -> list[Any]:
        """Passing tests come from beside the failing ones, which they resemble, and from all over."""
        failing = [at for at, test in enumerate(tests) if self.is_failing(name_of(test))]
        passing = sorted(set(range(len(tests))).difference(failing))
        failing = _spread(failing, self._orders["most_failing"])
        if not failing:
            return []
        half = self._orders["most_passing"] // 2
        by_distance = sorted(passing, key=lambda at: min(abs(at - other) for other in failing))
        sample = by_distance[:half] + _spread(sorted(by_distance[half:]), half)
        # One passing test goes first, or set-up that happens only once would be blamed on a failing one.
        return [tests[at] for at in sample[:1] + failing + sample[1:]]

    def begin(self, name: str) -> None:
        os.environ[_CURRENT_TEST] = name
        self.failed = False
        self.tracer.start()

    def end(self, name: str) -> None:
        lines = self.tracer.stop()
        os.environ.pop(_CURRENT_TEST, None)
        # A test that does not do what it did in the real run is no evidence.
        if self.failed == self.is_failing(name):
            self.write({"test": name, "failed": self.failed, "lines": lines})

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


def install() -> None:
    """Called as each Python process starts. What a test's child process executes counts for that test."""
    parent = os.environ.get(_CURRENT_TEST)
    if parent is None:
        _watch_unittest(_probe)
    else:
        atexit.register(lambda: _probe.write({"test": parent, "lines": _probe.tracer.stop()}))
        _probe.tracer.start()


_probe = Probe()
