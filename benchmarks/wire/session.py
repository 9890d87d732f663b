"""A scripted session: a real project with bugs put in, and the calls that find and fix them."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from agent.bench.environment import task_variables
from agent.bench.sources import fetch
from agent.bench.tasks import Source, Spec
from agent.bench.trees import check_out, pack

SESSIONS = Path(__file__).parent / "sessions"
TEST_COMMAND = "python -m pytest"

Step = dict[str, Any]


@dataclass(frozen=True)
class Session:
    name: str
    package: str
    sha256: str
    test_packages: list[str]
    task: str
    bugs: list[dict[str, str]]
    steps: list[Step]
    final: str
    left_out: list[str] = field(default_factory=list)
    """Tests that need the project to be installed."""

    @staticmethod
    def load(name: str) -> "Session":
        return Session(name, **json.loads((SESSIONS / f"{name}.json").read_text(encoding="utf-8")))

    @property
    def edits(self) -> list[Step]:
        return [step for step in self.steps if step["op"] == "edit"]

    def set_up(self, root: Path) -> dict[str, str]:
        """Checks out the broken project, and returns the variables that its tests need."""
        source = Source(pypi=self.package, sha256=self.sha256)
        with TemporaryDirectory() as scratch:
            fetch(source, Path(), project := Path(scratch, "project"))
            for name in self.left_out:
                (project / name).unlink()
            for bug in self.bugs:
                text = (project / bug["path"]).read_text(encoding="utf-8")
                assert text.count(bug["good"]) == 1, bug
                (project / bug["path"]).write_text(text.replace(bug["good"], bug["bad"]), encoding="utf-8")
            check_out(pack(project), root)
        spec = Spec(problem=self.task, source=source, packages=self.test_packages, env={"PYTHONPATH": "src"})
        return task_variables(spec)
