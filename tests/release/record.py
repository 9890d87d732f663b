"""Writes the folder 0.1.0. Copy tests/release into a checkout of that release, and run there:

    python -m tests.release.record

This is the one file here that reads the release's internals, for the tools' unadvertised spellings.
"""

import io
import json
import os
import shutil
import sys
import tarfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

from tests.conftest import Repo
from tests.driver import Driver
from tests.release import story, surface

# A ledger names its repository, so the work is done at a path that tells nothing about the machine.
PLACE = Path("/tmp/farthing-release")


class Capture:
    """Stands in for pytest's fixture, which the driver expects."""

    def __init__(self):
        self.out = io.StringIO()
        self.err = io.StringIO()

    def readouterr(self):
        texts = (self.out.getvalue(), self.err.getvalue())
        for stream in (self.out, self.err):
            stream.seek(0)
            stream.truncate()
        return texts


def record(farthing):
    farthing.configure('sandbox = "off"\n' + story.PRICES)
    story.write_project(farthing.repo)
    asked = story.ask(farthing)
    fixed = story.fix(farthing)
    assert (asked.code, fixed.code) == (0, 0), asked.err + fixed.err
    ask_session = asked.result["session"]
    fix_session = fixed.result["session"]

    # The batch runs in a home of its own, since its sessions name temporary folders.
    os.environ["FARTHING_HOME"] = str(PLACE / "bench-home")
    (PLACE / "bench-home").mkdir()
    shutil.copy(farthing.home / "config.toml", PLACE / "bench-home")
    batch = story.bench(farthing).out
    (farthing.home / "batch.jsonl").write_text(batch)
    os.environ["FARTHING_HOME"] = str(farthing.home)
    archive(["home/ledger.db", "home/snapshots", "home/batch.jsonl"], farthing.repo)

    (long_output,) = [event for event in fixed.events("tool_result") if event["tool"] == "run_command"]
    stored = {
        "repository": str(farthing.repo.root),
        "ask": asked.result,
        "fix": fixed.result,
        "handle": long_output["handle"],
        "last_request": fixed.requests[-1],
        "views": {view: rows_of(farthing, view) for view in views_of(farthing)},
    }
    save("stored", stored)
    parts = {
        "commands": surface.commands(farthing),
        "events": surface.event_fields(asked.events() + fixed.events()),
        "reports": story.report_fields(farthing, ask_session, fix_session),
        "bench run": json.loads(batch.splitlines()[0]).keys(),
        "doctor": story.doctor_fields(farthing),
        "python": surface.python_api(),
        "views": surface.views(farthing),
        "action": surface.action(),
    }
    save("surface", {name: sorted(set(facts)) for name, facts in parts.items()})
    save("tools", dict(tools()))


def views_of(farthing):
    return [name for (name,) in farthing.sql("SELECT name FROM sqlite_master WHERE type = 'view'")]


def rows_of(farthing, view):
    columns = [name for (name,) in farthing.sql(f"SELECT name FROM pragma_table_info('{view}')")]
    rows = farthing.sql(f"SELECT * FROM {view} ORDER BY event_time")
    return [dict(zip(columns, row, strict=True)) for row in rows]


def tools():
    from agent.tools.arguments import _PATH_ALIASES
    from agent.tools.registry import all_tools

    for name, tool in all_tools().items():
        arguments = {}
        for argument, schema in tool._signature.types.items():
            aliases = list(tool.wording.aliases.get(argument, []))
            if argument == "path":
                aliases += _PATH_ALIASES
            arguments[argument] = {"type": schema["type"], "aliases": aliases}
        yield name, {"group": tool.wording.group, "aliases": tool.wording.other_names, "arguments": arguments}


def archive(names, repo):
    def without_owner(member):
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    project = [f"project/{path.name}" for path in sorted(repo.root.iterdir()) if path.is_file()]
    with tarfile.open(surface.RELEASE / "stored.tar.gz", "w:gz") as tar:
        for name in names + project:
            tar.add(PLACE / name, name, filter=without_owner)


def save(name, value):
    (surface.RELEASE / f"{name}.json").write_text(json.dumps(value, indent=1) + "\n")


def main():
    PLACE.mkdir()
    try:
        (PLACE / "home").mkdir()
        os.environ["FARTHING_HOME"] = str(PLACE / "home")
        for role in ("AUTHOR", "COMMITTER"):
            os.environ[f"GIT_{role}_NAME"] = "Test"
            os.environ[f"GIT_{role}_EMAIL"] = "test@example.com"
        repo = Repo(PLACE / "project")
        capture = Capture()
        with chdir(repo.root), redirect_stdout(capture.out), redirect_stderr(capture.err):
            record(Driver(repo, capture))
    finally:
        shutil.rmtree(PLACE)
    print(f"Wrote {surface.RELEASE}", file=sys.stderr)


if __name__ == "__main__":
    main()
