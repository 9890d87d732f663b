"""Drives the real command against a scripted provider.

run = farthing.fix([FIX, "Done."], "--policy", "small")
assert run.code == 0 and run.result["changed_files"] == ["calc.py"]
"""

import json
import os
import shlex
import sqlite3
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from agent.cli.root import run
from tests.scripted import Provider, call

UNITTEST = f"{shlex.quote(sys.executable)} -S -m unittest"
PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -m pytest -q"
FIX = call("patch_file", path="calc.py", old="a - b", new="a + b")
SMALL_LOOP = ("--policy", "small", "--set", "candidates=0")
TEST_CALC = """import unittest

from calc import add


class CalcTest(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)
"""


@dataclass
class Ran:
    code: int
    out: str
    err: str
    provider: Provider | None = None

    @property
    def result(self):
        return self.events()[-1]

    def events(self, kind=None):
        events = [json.loads(line) for line in self.out.splitlines()]
        return [event for event in events if kind in (None, event["type"])]

    @property
    def results(self):
        """What the model was shown for each call."""
        return [event["text"] for event in self.events("tool_result")]

    @property
    def requests(self):
        return [body["messages"] for body in self.provider.requests]

    def text(self, index=-1):
        """The text of one request's messages, without the calls."""
        return "\n".join(_text(message.get("content")) for message in self.requests[index])


def _text(content):
    if isinstance(content, list):
        return "\n".join(_text(block.get("text") or block.get("content")) for block in content)
    return content or ""


class Driver:
    def __init__(self, repo, capture):
        self.repo, self._capture = repo, capture
        self.home = Path(os.environ["FARTHING_HOME"])

    def __call__(self, *arguments):
        self._capture.readouterr()
        code = run([str(argument) for argument in arguments])
        return Ran(code, *self._capture.readouterr())

    def scripted(self, script, *arguments, wire="openai", refusals=False, **provider_options):
        with Provider(script, **provider_options) as provider:
            ran = self(*arguments, *model_flags(provider, wire))
        ran.provider = provider
        assert refusals or not provider.refusals
        assert "failed unexpectedly" not in ran.err
        return ran

    def fix(self, script, *flags, task="Make add add.", test=UNITTEST, **options):
        words = ["fix", *([task] if task else []), "--json", *(["--test", test] if test else [])]
        return self.scripted(script, *words, *flags, **options)

    def ask(self, script, *flags, task="What is here?", **options):
        return self.scripted(script, "ask", task, "--json", *flags, **options)

    def configure(self, toml):
        (self.home / "config.toml").write_text(toml)

    def sql(self, query):
        with closing(sqlite3.connect(self.home / "ledger.db")) as connection:
            return connection.execute(query).fetchall()


def model_flags(provider, wire="openai"):
    if wire == "anthropic":
        return ["--model", "anthropic/claude-sonnet-4-6", "--api-base", provider.anthropic_url]
    return ["--model", "openai/scripted", "--api-base", provider.url]
