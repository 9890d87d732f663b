"""Generated garbage in place of tool calls, through the real loop. The model is a stand-in, for speed."""

import asyncio
import json
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from agent.engine.start import Launch, open_session
from agent.events import Alert, Event, ModelProfile, ToolResult
from agent.ledger.database import Database
from agent.models.base import Completion, DeltaListener, LossListener, Prompt, RawCall
from agent.settings.schema import Settings
from agent.tools.registry import all_tools
from benchmarks.stress.harness import Place, require
from tests.scripted import Provider

_SOURCE = "def f():\n    return 1\n"
_PATHS = [
    "a.py",
    "new/b.py",
    ".",
    "",
    "../outside/x",
    "link/x",
    ".git/config",
    "a.py/x",
    "\0",
    "x" * 5000,
    "*",
    "-n",
]
_TEXTS = [
    "return 1",
    "f",
    "",
    " ",
    "\n",
    "(",
    "[",
    "\ud800",
    "\x1b[2J",
    "漢字",
    "{0}",
    "%s",
    "'",
    "\\",
    "step-1",
]
_OTHERS = [None, True, -1, 0, 10**30, 1e308, 1.5, "3", [], {}, [[]], [{}], {"a": None}, ["a", "b"]]
_WRAPPERS = ["<tool_call>{}</tool_call>", "<tool_call>{}", "```json\n{}\n```", "{}", "[{}]", "<function=x>{}"]


@dataclass
class _Babbler:
    """A stand-in for the model that answers with damaged calls."""

    profile: ModelProfile
    random: Random
    outside: Path
    left: int

    async def complete(
        self, prompt: Prompt, on_delta: DeltaListener, on_loss: LossListener | None = None
    ) -> Completion:
        if self.left <= 0:
            return Completion("Done.", (), None)
        self.left -= 1
        name, arguments = self._call()
        if self.random.random() < 0.3:
            written = self._damage(json.dumps({"name": name, "arguments": arguments}))
            return Completion(self.random.choice(_WRAPPERS).replace("{}", written), (), None)
        return Completion("", (RawCall("", name, self._damage(json.dumps(arguments))),), None)

    def _call(self) -> tuple[str, dict[str, Any]]:
        # A sub-agent would only draw more of the same from this model.
        tool = self.random.choice([tool for tool in all_tools().values() if tool.name != "explore"])
        if self.random.random() < 0.2:
            old, new = self._value("path"), self._value("path")
            diff = f"--- a/{old}\n+++ b/{new}\n@@ -1,2 +1,2 @@\n def f():\n-    return 1\n+    return 2\n"
            return "patch_file", {"patch": self._damage(diff)}
        names = [name for name in tool.wording.arguments if self.random.random() < 0.9]
        return self._damage(tool.name), {self._damage(name): self._value(name) for name in names}

    def _value(self, name: str) -> Any:
        if self.random.random() < 0.2:
            return self.random.choice(_OTHERS)
        if name == "steps":
            return [dict(zip(("tool", "params"), self._call(), strict=True)) for _ in range(2)]
        return self.random.choice([*_PATHS, str(self.outside / "x")] if name == "path" else _TEXTS)

    def _damage(self, text: str) -> str:
        if self.random.random() < 0.85:
            return text
        at = self.random.randrange(len(text))
        return text[:at] + self.random.choice(["", text[at + 1 :], self.random.choice(_TEXTS) + text[at:]])


def malformed(folder: Path, calls: int, random: Random) -> str:
    place, outside, results = Place(folder, "repo"), folder / "outside", Counter[bool]()
    outside.mkdir()
    (place.root / "link").symlink_to(outside)
    os.environ["FARTHING_HOME"] = str(place.home)
    git_config = (place.root / ".git/config").read_bytes()

    def watch(event: Event) -> None:
        require(not (isinstance(event, Alert) and "unexpectedly" in event.text), f"{event}")
        if isinstance(event, ToolResult):
            results[event.outcome.ok] += 1

    async def run(settings: Settings, count: int) -> None:
        (place.root / "a.py").write_text(_SOURCE)
        with Database() as database:
            async with open_session(Launch("fix", place.root, settings), database, watch) as session:
                requester = session._requester
                model = requester.model = _Babbler(requester.model.profile, random, outside, count)
                while model.left > 0:
                    result = await session.run("Work.")
                    require(result.status == "done", f"{result}")

    with Provider([]) as provider:
        policy = {"loop_guard": False, "max_tool_calls": "none"}
        settings = Settings(model="openai/scripted", api_base=provider.url, test="true", set=policy)
        for done in range(0, calls, 100):
            asyncio.run(run(settings, min(100, calls - done)))
    require(not list(outside.iterdir()), "a write outside the repository")
    require({path.name for path in folder.iterdir()} == {"repo", "repo-home", "outside"}, "a stray file")
    require((place.root / ".git/config").read_bytes() == git_config, "a write to .git")
    return f"{calls} generated replies; {results[False]} calls refused, {results[True]} carried out; no fault"
